# yaml-language-server: $schema=../schema.json
# Do mu and nu matter? min_models is 1, or it would override mu. The replicates split the variance.

target: hill
ensemble: sine
cases:
  - {mu: [0.1, 0.25, 1]}
  - {tf: 2, nu: [0.01, 0.05, 0.25]}
  - {mu: auto}

min_models: 1
list_replicates: 2
tau_grid: {start: 0.1, stop: 2, step: 0.1}
runs: 1000
