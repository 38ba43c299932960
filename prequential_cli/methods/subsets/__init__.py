"""Exact averaging over all subsets of the columns."""
