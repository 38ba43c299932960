# The knee plot of a simulated system with 2 output lags, 1 input lag and a delay of 1.
# It is a standard test system, due to Narendra and Parthasarathy.
#   prequential run lags_example && prequential plot
kind: lags
name: lags_example

system:
  expression: y[t-1]*y[t-2]*(y[t-1] + 2.5) / (1 + y[t-1]^2 + y[t-2]^2) + u[t-1]
  rows: 1000    # the input is white, and uniform on [-1, 1]
  noise: 0      # SD of the equation noise, as a share of the output's SD
  seed: 0

# For a logged record, replace `system` by:
#   data: log.csv
#   target: temperature
#   inputs: [heater]

max_lag: 8      # of the output and of each input
max_delay: 5    # or `delay: 1`, if it is known
fraction: 0.02  # the index averages the 0.02 N largest quotients
