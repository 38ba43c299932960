# yaml-language-server: $schema=schema.json
# Our methods beside three of scikit-learn's, on Friedman's first function under three kinds of noise.
#   prequential run friedman && prequential plot && prequential export --out table.tex
# docs/comparing.md walks through it.

target: friedman1           # ten inputs, five of them idle
noise: [normal, t3, lognormal]
noise_sd: 1

method:                     # the first is the reference of the paired differences
  - adaptive
  - paper
  - {name: forest, regressor: RandomForestRegressor}
  - {name: boosting, regressor: GradientBoostingRegressor}
  - {name: knn, regressor: KNeighborsRegressor, n_neighbors: [3, 7]}

ensemble: legendre          # for `paper`: three polynomials in each input
ensemble_size: 3
admit: all
sigma: unknown              # so that no method is told the truth

batch_size: 50
steps: 4
runs: 20
