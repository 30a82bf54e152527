# How likely is a violation? A probability with its interval, by importance sampling.
defaults:
  - override /parameterization@_global_.parameterization: fixed
  - override /budget@_global_.budget: sampling
name: estimate
distributions: {}  # uniform unless named, as in {mass: {name: norm, loc: 1500, scale: 80}} or {mode: {weights: [3, 1]}}
confidence: 0.95
defensive: 0.6  # the least share of plain samples, which narrow the interval; 1 is plain Monte Carlo
