# yaml-language-server: $schema=schema.json
# Two pictures of the trade-off of bias and variance, after Laur (2005): error against the number of
# polynomials, and against the ridge on fourteen of them.

method: least_squares
target: hill
ensemble: legendre
cases:
  - {ensemble_size: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14]}
  - {ensemble_size: 14, penalty: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30]}

noise_sd: 0.5
design: grid
steps: 1
batch_size: 40
runs: 1000
