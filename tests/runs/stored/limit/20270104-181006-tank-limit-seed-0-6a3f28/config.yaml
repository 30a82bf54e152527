model:
  name: tank.py:model
requirement:
  formula: always(level < limit)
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
question:
  name: limit
  free: limit
  bounds: null
  reuse: []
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
  dir: limit
  mlflow: false
  uri: null
  experiment: falsum
  tags: {}
vars: {}
