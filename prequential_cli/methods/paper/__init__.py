"""Fokoué and Clarke’s average over an evolving list of models."""
