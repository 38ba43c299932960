# yaml-language-server: $schema=../schema.json
# Fig. 9: is the spike near tau = 1.3 real? The paper had 45 runs, and a grid five times coarser.

paper_figure: 9
target: valley
ensemble: fourier
as: 1

min_models: 100     # keeps small classes whole, which fits the published curves best
tau_grid: {start: 0.1, stop: 2, step: 0.02}
runs: 1000
