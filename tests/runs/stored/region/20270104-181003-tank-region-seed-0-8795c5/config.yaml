model:
  name: tank.py:model
requirement:
  formula: always(level < 1.9)
strategy:
  name: auto
  proposers:
  - bisection
  - dynamics
  - surface
  - processes
  - shapes
  - repetition
  probes: true
parameterization:
  name: fixed
  points: null
  interpolation: constant
  times: {}
budget:
  simulations: 16
  seconds: null
  counterexamples: 1
  depth: null
  memory: null
question:
  name: region
  counterexamples: 2
  distributions: {}
seed: 0
workers: 1
timeout: null
isolate: false
cluster: null
initial: []
properties: []
shrink:
  simulations: 4
  seconds: null
  cost: null
report: false
gate: false
tracking:
  dir: region
  mlflow: false
  uri: null
  experiment: falsum
  tags: {}
vars: {}
