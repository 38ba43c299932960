"""Outcomes in words and tables, for the terminal and the HTML page."""
