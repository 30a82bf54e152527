"""The simulations whose traces a search keeps, for a later search to reuse."""

from bisect import insort

from falsum.search.result import Simulation

KEPT_BYTES = 16 << 20
KEPT_RUNS = 200


class Kept:
    """When they outgrow the limits, the closest half stays, and the others are thinned out evenly.

    The closest serve a search for the same formula, and the spread of the others serves any other.
    """

    def __init__(self) -> None:
        self.runs: list[Simulation] = []  # the closest first
        self._bytes = 0

    def add(self, run: Simulation) -> None:
        if run.recorded is None or _size(run) > KEPT_BYTES:
            return
        insort(self.runs, run, key=lambda one: one.robustness)
        self._bytes += _size(run)
        while self._bytes > KEPT_BYTES or len(self.runs) > KEPT_RUNS:
            others = range(len(self.runs) // 2, len(self.runs))
            self._bytes -= _size(self.runs.pop(min(others, key=lambda k: _roundness(self.runs[k].index))))


def _size(run: Simulation) -> int:
    return run.trace.time.nbytes + sum(values.nbytes for values in run.trace.values())


def _roundness(index: int) -> int:
    """Its largest power of two: odd simulations go first, then every other of the rest, and so on."""
    return (index + 1) & -(index + 1)
