"""Forecasts, learners, the prequential loop and its scores: what every method is built on."""
