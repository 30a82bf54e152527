"""What is learned from the runs of a system with discrete state.

A run is a word of `commands` and the `replies` to them. All runs form a `tree`. What followed each of its
recent `contexts` says where `novelty` is likely, and `merging` its nodes gives a `machine`, on which
`refuting` looks for counterexamples.

The compiled functions call each other across files, and numba sees no change in another file: after an edit
here, delete `__pycache__`.
"""
