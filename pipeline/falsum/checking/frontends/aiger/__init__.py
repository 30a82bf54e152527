"""Circuits in the AIGER format."""
