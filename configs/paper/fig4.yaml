# yaml-language-server: $schema=../schema.json
# Fig. 4: Hill in the Chebyshev basis, AS = 1.

paper_figure: 4
target: hill
ensemble: chebyshev
as: 1
cases:
  - {tf: 1, mu: 0.5, nu: 1}     # as this panel's title states
  - {tf: [2, 3], admit: [best, all]}

min_models: 100     # keeps small classes whole, which fits the published curves best
tau_grid: {start: 0.1, stop: 2, step: 0.1}
runs: 1000
