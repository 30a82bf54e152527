"""The `processes` proposer of `auto`, alone."""

from falsum.search.strategies.auto.portfolio import alone

STRATEGY = alone("processes")
