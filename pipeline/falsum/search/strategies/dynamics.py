"""The `dynamics` proposer of `auto`, alone."""

from functools import partial

from falsum.search.strategies.auto.portfolio import Portfolio

STRATEGY = partial(Portfolio, proposers=["dynamics"])
