# yaml-language-server: $schema=schema.json
# Every method on the same data, with paired differences from the first.
# lasso and gaussian_process take most of the time; `--dry-run` says how much.

method: [paper, adaptive, fixed_list, best_model, median_model, stacking, aic, bic, mdl, ridge, lasso, gaussian_process]
target: tooth
ensemble: fourier+chebyshev
runs: 100
