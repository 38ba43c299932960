"""Which rows of a file a model has been given before, and which of those the file corrects."""
