model:
  name: spring.py:model
requirement:
  formula: always[0,10](position < 1)
strategy:
  name: spring.py:Uniform
parameterization:
  name: adaptive
  points: 2
  max_points: 64
  interpolation: constant
budget:
  simulations: 300
  seconds: null
  counterexamples: 1
  depth: null
  memory: null
seed: 0
workers: 1
timeout: null
isolate: null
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
  dir: runs
  mlflow: false
  uri: null
  experiment: falsum
  tags: {}
vars: {}
