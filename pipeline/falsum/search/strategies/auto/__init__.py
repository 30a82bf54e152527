"""The default strategy: proposers that share one archive of runs, and a portfolio that picks among them."""

from falsum.search.strategies.auto.portfolio import Portfolio

STRATEGY = Portfolio
