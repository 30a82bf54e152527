# Up to 300 simulations, stopping at the first counterexample.
simulations: 300  # the first limit that is reached ends the run; null is no limit
seconds: null
steps: null  # samples that are simulated
counterexamples: 1  # distinct ones, for each requirement
depth: null  # model checking: the longest path to explore
memory: null  # model checking: megabytes
