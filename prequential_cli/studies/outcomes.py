"""The outcomes of a study, by name. This imports nothing, so that commands can list them."""

OF_FORECASTS = ("log_score", "crps", "coverage", "width")
OF_SYSTEMS = ("free_run", "lag_recovery")

LABELS = {
    "pmse": "predictive error (pmse)",
    "ape": "next-batch error (ape)",
    "pmse_median": "median pmse",
    "bias2": "bias²",
    "variance": "variance",
    "cumulative": "cumulative squared error",
    "log_score": "log score",
    "crps": "CRPS",
    "coverage": "coverage of the 95% interval",
    "width": "width of the 95% interval",
    "free_run": "free-run error",
    "lag_recovery": "share with the true lags",
}
"""Every outcome that has a standard error, with the words for an axis or a heading."""

NOT_LOSSES = ("coverage", "width", "lag_recovery")
"""Of the others, less is better."""
