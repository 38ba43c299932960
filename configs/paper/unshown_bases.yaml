# yaml-language-server: $schema=../schema.json
# Described in sections 4.3 and 4.4, but not shown: the Fourier and the combined basis, with AS = TF.

target: [mexican_hat, tooth]
ensemble: [fourier, fourier+chebyshev]
cases:
  - {as: 1, tf: 1}
  - {as: 2, tf: 2}
  - {as: 3, tf: 3, admit: [best, all]}

min_models: 100     # keeps small classes whole, which fits the published curves best
tau_grid: {start: 0.1, stop: 2, step: 0.1}
runs: 1000
