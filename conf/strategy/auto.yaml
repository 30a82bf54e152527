# The default: a portfolio of proposers that learn from whole traces.
name: auto
proposers: [all]  # or some of them by name; your own as file.py:Name
probes: true  # open with held extremes and brisk switching
