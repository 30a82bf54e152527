model:
  name: tank.py:model
requirement:
  formula: always(level < 4.5)
strategy:
  name: random
  patience: 50
parameterization:
  name: adaptive
  points: 2
  max_points: 64
  interpolation: constant
budget:
  simulations: 4
  seconds: null
  counterexamples: 1
  depth: null
  memory: null
seed: 0
workers: 1
timeout: null
isolate: false
cluster: null
initial: []
properties: []
shrink:
  simulations: 60
  seconds: null
  cost: null
report: false
gate: false
tracking:
  dir: trial
  mlflow: false
  uri: null
  experiment: falsum
  tags: {}
vars: {}
