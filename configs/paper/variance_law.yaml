# yaml-language-server: $schema=../schema.json
# Laur's law: variance is about c * m * noise variance / N, for m parameters and N points.

method: least_squares
target: valley      # in the span of each of these ensembles, so there is no approximation error
ensemble: fourier
ensemble_size: [4, 8, 16]
noise_sd: [0.2, 0.6]
penalty: [0, 10]    # without and with ridge

batch_size: 60
steps: 8
runs: 1000
