"""Series that are forecast from their own past: the engine of `fit --lags auto`, and the job `forecast`."""
