model:
  name: counter.smv
requirement: {}
strategy:
  name: auto
parameterization: {}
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
  dir: smv
  mlflow: false
  uri: null
  experiment: falsum
  tags: {}
vars: {}
