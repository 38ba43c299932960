# yaml-language-server: $schema=schema.json
# Does the default method's 95% interval hold 95% of new points? The oracle shows the best that can be done.
#   prequential run calibration && prequential plot       then see figures/coverage.png

method: [adaptive, oracle]
target: {name: smooth, expression: "2 + sin(3*x1) + x2^2", inputs: 4, domain: [0, 2]}
noise_sd: 0.5

cases:
  - {noise: [normal, t3, lognormal, contaminated, poisson]}
  - {noise_sd: "0.1 + 0.5*x1"}
  - {design: skewed, correlation: 0.8}
  - {target: {name: drifting, expression: "2 + (1 - t)*sin(3*x1) + x2^2", inputs: 4, domain: [0, 2]}}

batch_size: 50
steps: 4
runs: 40
