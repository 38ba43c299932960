# yaml-language-server: $schema=../schema.json
# Section 5: is pruning of little use in small samples, and of more in larger ones?

cases:
  - {target: hill, ensemble: sine}
  - {target: valley, ensemble: fourier}
  - {target: [mexican_hat, tooth], ensemble: chebyshev}
as: [2, 3]
prune: [0, 0.2]
steps: [10, 40]

min_models: 100
tau_grid: [1.2, 1.4]
runs: 1000
