"""Logs with a row a sample: their columns, numbers and clocks, and their layout as text."""
