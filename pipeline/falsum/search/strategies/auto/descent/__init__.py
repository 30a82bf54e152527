"""The search over parameters alone, which the proposer `descents` steers.

A `descent` moves from its best run by steps within a trust `region`. It chooses each by the `outlook` that
Gaussian processes give, which learn from the `scores` of the runs nearby. Where those show no slope,
`records` drives other outputs to their extremes.
"""
