# yaml-language-server: $schema=../schema.json
# Described in section 4.1.2, but not shown: Hill in the Chebyshev basis, AS = 3.

target: hill
ensemble: chebyshev
as: 3
cases:
  - {tf: 1}
  - {tf: [2, 3], admit: [best, all]}

min_models: 100     # keeps small classes whole, which fits the published curves best
tau_grid: {start: 0.1, stop: 2, step: 0.1}
runs: 1000
