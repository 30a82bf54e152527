# Every setting of a run. Change any of them on the command line, as in `falsum seed=3 budget.seconds=60`.
defaults:
  - _self_
  - requirement: null  # at6a, unless a formula is given
  - model: null  # the requirement's own, or else the transmission
  - strategy: null  # auto
  - parameterization: null  # adaptive
  - budget: default
  - question: null  # a search for counterexamples, unless another question is asked
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
workers: 1  # simulations at a time
timeout: null  # seconds allowed to one simulation
isolate: null  # simulate in worker processes; by default, every model that is not built in
cluster: null  # the address of a Dask scheduler
initial: []  # known inputs to try first: values by name, counterexample files or run folders
reuse: []  # earlier runs to learn from at no cost in budget: folders, parts of their names, or latest
properties: []  # for a finite-state model, more properties to check

shrink:
  simulations: 60  # counted apart from the search; 0 turns shrinking off
  seconds: null  # by default 20, or a quarter of the search's time if that is longer
  cost: null  # a term to minimise, such as 'u1 * u1 + u2 * u2'; by default, complexity

report: true  # write plots and report.html
gate: false  # exit with status 1 on a violation, and 3 if a simulation failed or was undecided

tracking:
  dir: runs
  mlflow: true
  uri: null  # a tracking server; by default MLFLOW_TRACKING_URI, or else mlflow.db in tracking.dir
  experiment: falsum
  tags: {}

vars: {}  # your own values, for interpolation as ${vars.name}

hydra:
  run:
    dir: .
  output_subdir: null
  job:
    name: falsum
    chdir: false
  sweep:
    subdir: .
