# yaml-language-server: $schema=../schema.json
# Section 5: does a basis that spans the target still help, once enough elements of another can be added?

cases:
  - {target: hill, ensemble: [sine, chebyshev]}
  - {target: valley, ensemble: [fourier, chebyshev]}
steps: [10, 40]
signed: [true, false]     # a signed distance keeps out the elements that need a negative coefficient
as: 3

min_models: 100
tau_grid: [1.2, 1.3, 1.4, 1.6]
runs: 1000
