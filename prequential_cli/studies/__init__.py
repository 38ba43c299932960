"""Monte Carlo studies: methods, runner, store and statistics."""
