# yaml-language-server: $schema=../schema.json
# Fig. 6: the Valley. mu and nu are those in the panels' titles.

paper_figure: 6
target: valley
ensemble: fourier
cases:
  - {as: 1, tf: 1, mu: 0.25}
  - {as: 1, tf: 3, mu: 0.1, admit: [best, all]}
  - {as: 2, tf: 2, admit: [best, all]}
  - {as: 3, tf: 1, mu: 0.1}
  - {as: 3, tf: 3, mu: 0.1, admit: [best, all]}
  - {as: 3, tf: 1, mu: 0.5, nu: 1, ensemble: chebyshev}

min_models: 100     # keeps small classes whole, which fits the published curves best
tau_grid: {start: 0.1, stop: 2, step: 0.1}
runs: 1000
