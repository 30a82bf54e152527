# Your Python class with state: made with the parameters, then step(**inputs) -> {output: value} each sample.
name: stepper
simulator: ???  # file.py:name
inputs: {}  # ranges or choices, as in {command: [open, close]}
parameters: {}
outputs: null  # names, or names with units
constraints: []
horizon: ???
step: 1
