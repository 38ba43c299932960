# yaml-language-server: $schema=schema.json
# The Tooth: a narrow peak on a slope, on [0, 1], which no finite basis here spans.
# Keys that are left out have their defaults: see hill_sine.yaml and docs/configs.md.

target: tooth
ensemble: chebyshev
as: [1, 2, 3]       # small, medium and large models
tau: 1.4            # for `run`; `sweep-tau` goes from 0 to 2
runs: 1000
