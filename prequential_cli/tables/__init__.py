"""Users' tables: `reader.read_table` reads a file, and `records.choose` takes from it what a job needs."""
