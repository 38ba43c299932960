"""What a predictor has learned, in words that people can check: effects, and a short formula."""
