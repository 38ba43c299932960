"""The adaptive method: a weighted list of response models, whose means blend terms, a process and trees."""
