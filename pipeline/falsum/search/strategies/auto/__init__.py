"""The default: a portfolio of proposers that learn from whole traces.

A trace becomes a sketch (`sketch`, stored as a `digest`), scored by the formula as a search needs it
(`objective`). The `archive` keeps the best. After the `probes`, the `portfolio` shares the budget among the
`proposers`, which all read that archive. `division` shares the budget with the strategy `automata`.
"""

from falsum.search.strategies.auto.division import Auto
from falsum.search.strategies.auto.proposer import Offer, Proposer

__all__ = ["STRATEGY", "Offer", "Proposer"]

STRATEGY = Auto
