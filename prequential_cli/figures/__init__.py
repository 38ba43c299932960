"""Figures of a results folder, one module for each kind of result."""
