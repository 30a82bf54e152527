"""Readers of model files. Each gives a `Model`, which compiles to the one transition system."""
