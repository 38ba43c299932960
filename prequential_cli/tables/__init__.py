"""The one reader of users' tables.

`reader.read_table` turns a file into a `Table`; `records.choose` takes from it the arrays that a job needs.
"""
