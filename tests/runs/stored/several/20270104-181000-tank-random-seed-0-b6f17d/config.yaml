model:
  name: tank.py:model
requirement:
  formula:
    low: always(level < 1.5)
    calm: always(outflow < 2)
strategy:
  name: random
  patience: 50
parameterization:
  name: adaptive
  points: 2
  max_points: 64
  interpolation: constant
budget:
  simulations: 6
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
  simulations: 5
  seconds: null
  cost: null
report: false
gate: false
tracking:
  dir: several
  mlflow: false
  uri: null
  experiment: falsum
  tags: {}
vars: {}
