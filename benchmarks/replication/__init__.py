"""Writes docs/replication.md from the results of `make paper-figures`."""
