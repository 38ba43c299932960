"""The mathematics of model averaging. It takes arrays and returns records, and knows of no file."""
