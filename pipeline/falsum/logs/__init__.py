"""Recorded traces, in the files that people and their tools save."""

from falsum.logs.reader import read_trace

__all__ = ["read_trace"]
