"""The mathematics of dynamic systems: lags, free runs and stability."""
