# yaml-language-server: $schema=schema.json
# The Valley function, 2 + sin x + 0.5 cos 2x on [-pi, pi], in the basis that spans it.
# Keys that are left out have their defaults: see hill_sine.yaml and docs/configs.md.

target: valley
ensemble: fourier
as: [1, 2, 3]       # small, medium and large models
tau: 1.0            # for `run`; `sweep-tau` goes from 0 to 2
runs: 1000
