# Your Python function, f(t, **values) -> {output: array over t}.
name: function
function: ???  # file.py:name
inputs: {}  # signals and their ranges, as in {inflow: [0, 2]}
parameters: {}  # one value a simulation
outputs: null  # names, or names with units
constraints: []  # formulas that no counterexample may break
horizon: null  # with no horizon and no step, it is f(**parameters) -> {output: value}
step: null
