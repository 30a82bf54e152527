"""Check a log against a formula while it is being written."""

import math
from dataclasses import dataclass
from io import BufferedIOBase

import numpy as np

from falsum.errors import FalsumError
from falsum.logic.evaluation import Evaluation
from falsum.logic.formula import Formula
from falsum.logic.online import OnlineMonitor
from falsum.logic.verdict import Verdict
from falsum.logs.request import Request
from falsum.logs.stream import Stream


@dataclass(frozen=True)
class Followed:
    evaluation: Evaluation
    sentence: str
    notes: list[str]


def follow(formula: Formula, source: BufferedIOBase, request: Request) -> Followed:
    """Reads until the verdict is certain, or the stream ends."""
    if request.between:
        raise FalsumError("A stream is judged at its samples. For --between, save it to a file.")
    stream, monitor, samples = Stream(source, request), OnlineMonitor([formula]), 0
    for block in stream:
        monitor.extend(block.time, block.signals)
        samples += block.time.size
        time, unit = block.time[-1], block.units.get("time")
        read = f"{samples} sample(s), up to " + (f"{time:.13g} s" if unit == "s" else f"time {time:.13g}")
        # Another row may come with the same stamp, so the verdict must stand whatever that holds.
        cautious = monitor.copy()
        cautious.extend([time], {name: _unknown_like(block[name]) for name in block.keys() - {"time"}})
        if cautious.evaluate()[0].verdict is not Verdict.UNKNOWN:
            return Followed(monitor.evaluate()[0], f"certain after {read}", stream.table.notes)
    (result,) = monitor.evaluate(complete=True)
    if result.verdict is Verdict.UNKNOWN and result.undefined and stream.table.flaw:
        raise stream.table.flaw
    return Followed(result, f"the stream ended after {read}", stream.table.notes)


def _unknown_like(values: np.ndarray) -> np.ndarray:
    return np.array([math.nan], object if values.dtype == object else float)
