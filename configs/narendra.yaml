# yaml-language-server: $schema=schema.json
# A dynamic system, due to Narendra and Parthasarathy: are its lags found, and how well does the model run free?

system:
  name: narendra
  expression: y[t-1]*y[t-2]*(y[t-1] + 2.5) / (1 + y[t-1]^2 + y[t-2]^2) + u[t-1]
noise_sd: 0.1

cases:
  - {method: adaptive, lags: [auto, known]}
  - {method: {name: linear, regressor: LinearRegression}, lags: [lipschitz, known]}

batch_size: 100
steps: 3
runs: 10
