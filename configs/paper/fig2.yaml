# yaml-language-server: $schema=../schema.json
# Fig. 2: Hill in the sine basis, AS = 2. The paper started from a random element.

paper_figure: 2
target: hill
ensemble: sine
as: 2
init: [best, random]
cases:
  - {tf: 1}
  - {tf: [2, 3], admit: [best, all]}

min_models: 100     # keeps small classes whole, which fits the published curves best
tau_grid: {start: 0.1, stop: 2, step: 0.1}
runs: 1000
