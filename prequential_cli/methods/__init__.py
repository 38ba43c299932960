"""The learning methods, each in a folder of its own, and their registry."""
