"""Results folders: who owns one, how it is locked, and the files in it."""
