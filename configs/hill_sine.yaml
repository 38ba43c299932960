# yaml-language-server: $schema=schema.json
# The Hill function, 2 + 2 sin x + 1.25 sin 2x + sin 7x on [-1, 1], in the basis that spans it.
#   prequential run hill_sine          every cell at `tau`
#   prequential sweep-tau hill_sine    every cell over `tau_grid`
# docs/configs.md has every key.

target: hill        # or {expression: "x * sin(3*x)", domain: [0, 2*pi]}
ensemble: sine      # sine, fourier, chebyshev, legendre, a union with +, or an expression in j, x and v

tf: 1               # term formation: 2 or 3 also makes sums of two or three elements
as: [1, 2, 3]       # small, medium or large models; a list makes a grid axis

tau: 1.4            # an element is admitted if its distance from the residual is under this
tau_grid: {start: 0, stop: 2, step: 0.05}     # ends included; or a list

mu: 0.25            # share of the class of models that is drawn into the list
nu: 0.05            # share of the possible sums that is kept, if tf > 1

batch_size: 5
steps: 10           # so the last predictor rests on 50 points
runs: 1000
seed: 0
