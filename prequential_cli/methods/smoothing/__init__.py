"""A fixed list of smoothing models for a series, weighted by their own one-step errors."""
