# yaml-language-server: $schema=../schema.json
# Does a matching basis help, or a combined one? This study also draws the four targets.

target: [hill, valley, mexican_hat, tooth]
ensemble: [fourier, chebyshev, fourier+chebyshev]
cases:
  - {}
  - {target: hill, ensemble: sine}

min_models: 100     # keeps small classes whole, which fits the published curves best
tau_grid: {start: 0.1, stop: 2, step: 0.1}
runs: 1000
