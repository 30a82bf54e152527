model:
  name: tank.py:model
requirement:
  formula: always(level < 4)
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
  simulations: 20
  seconds: null
  counterexamples: 50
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
  simulations: 0
  seconds: null
  cost: null
report: false
gate: false
tracking:
  dir: unfinished
  mlflow: false
  uri: null
  experiment: falsum
  tags: {}
vars: {}
