# Your FMU: FMI 2 or 3, co-simulation or model exchange. What is left empty comes from its description.
name: fmu
path: ???
inputs: {}  # ranges, where the FMU gives none or others
parameters: {}  # to search: parameters and initial states, each with a range, or null for the FMU's own
start: {}  # values to fix
outputs: null  # variables to record besides outputs and states
constraints: []
horizon: null
step: null
interface: null  # model_exchange, if the FMU has it, or cosimulation
tolerance: null
