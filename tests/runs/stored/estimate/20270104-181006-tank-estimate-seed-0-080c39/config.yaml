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
  simulations: 24
  seconds: null
  counterexamples: 1
  depth: null
  memory: null
question:
  name: estimate
  distributions: {}
  confidence: 0.95
  defensive: 0.2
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
  dir: estimate
  mlflow: false
  uri: null
  experiment: falsum
  tags: {}
vars: {}
