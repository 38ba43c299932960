# yaml-language-server: $schema=../schema.json
# Does choosing the list again at each step beat one list, drawn once from the whole ensemble?
# Both are held to 100 models of one to three terms. docs/replication.md matches them run by run too.

method: [paper, fixed_list]
tau: 1.4
cases:
  - {target: hill, ensemble: sine}
  - {target: valley, ensemble: fourier}
  - {target: [mexican_hat, tooth], ensemble: chebyshev}

as: 1
min_models: 100
max_models: 100
tau_grid: [1.4]
runs: 1000
