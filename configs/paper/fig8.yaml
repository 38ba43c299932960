# yaml-language-server: $schema=../schema.json
# Fig. 8: the Tooth in the Chebyshev basis, with AS = TF.

paper_figure: 8
target: tooth
ensemble: chebyshev
cases:
  - {as: 1, tf: 1}
  - {as: 2, tf: 2, admit: [best, all]}
  - {as: 3, tf: 3, admit: [best, all]}

min_models: 100     # keeps small classes whole, which fits the published curves best
tau_grid: {start: 0.1, stop: 2, step: 0.1}
runs: 1000
