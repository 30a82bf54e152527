"""Recorded traces in CSV, TSV and Parquet files, as people save them."""

from falsum.logs.reader import read_trace

__all__ = ["read_trace"]
