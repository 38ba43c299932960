"""A Bayesian average over small models of readable terms, sampled from a large dictionary."""
