# Your executable, which reads files or arguments and writes a log.
name: command
command: ???  # a list of words; {input}, {output}, {here}, {seed} and {PARAMETER} are filled in
input_file: input.csv  # or .json
output_file: output.csv  # or .json, any log that `falsum monitor` reads, or - for what the program prints
files: []  # copied into each simulation's folder
templates: []  # copied too, with {{ PARAMETER }} and {{ INPUT | pwl }} filled in
env: {}
decimal: null  # '.' or ',', if the output leaves it ambiguous
inputs: {}
parameters: {}
outputs: null  # the columns to read; by default all
held: null  # outputs that step between the output's own time stamps; by default, those that plainly do
constraints: []
horizon: ???
step: ???
