"""Simplifying a counterexample while it still violates."""
