# yaml-language-server: $schema=schema.json
# The Mexican Hat, (1 - x^2) exp(-x^2/2) on [-2 pi, 2 pi], which no finite basis here spans.
# Keys that are left out have their defaults: see hill_sine.yaml and docs/configs.md.

target: mexican_hat
ensemble: chebyshev
as: [1, 2, 3]       # small, medium and large models
tau: 1.2            # for `run`; `sweep-tau` goes from 0 to 2
runs: 1000
