"""The questions that follow a counterexample: where does it fail, how likely is it, what limit holds."""
