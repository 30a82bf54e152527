"""An outside simulator's result file."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from falsum.errors import FalsumError, SimulationError, unknown_name
from falsum.logic.trace import Trace
from falsum.logic.units import SECONDS
from falsum.logs import read_trace
from falsum.systems.outputs import as_signal, check_stamps, refuse_twins


class Results(NamedTuple):
    time: np.ndarray | None  # if the file has stamps
    signals: dict[str, np.ndarray]
    stopped: str | None = None  # why its last row was left out


def read_results(
    path: Path,
    wanted: Sequence[str] = (),
    time_unit: str = "s",
    decimal: str | None = None,
    held: Collection[str] | None = None,
    crashed: bool = False,
) -> Results:
    """The signals that are `wanted`, or else all, with stamps in `time_unit`.

    If the writer `crashed`, a last line without an end is left out: its "12" may have been meant as "125".
    """
    try:
        if path.suffix.lower() == ".json":
            return _read_json(path, wanted)
        trace = read_trace(path, wanted or None, decimal=decimal, untimed=True, partial=True, crashed=crashed)
    except FalsumError as error:  # other inputs may give a sound file
        message = str(error).replace(str(path), path.name)
        raise SimulationError(message.replace("--decimal", "model.decimal")) from None
    trace = _at_every_stamp(trace, held) if trace.recorded else trace
    unit = trace.units.get("time")
    seconds = SECONDS.get(time_unit, 1) if unit == "s" else 1
    return Results(None if unit == "row" else trace.time / seconds, trace.signals, trace.stopped)


def _at_every_stamp(trace: Trace, held: Collection[str] | None) -> Trace:
    """Where signals have their own rates, the format or the model must say which of them ramp."""
    ways = {name: trace.interpolation.get(name) for name in trace}
    if held is None and (unstated := [name for name, way in ways.items() if way is None]):
        raise FalsumError(
            f"The outputs differ in rate. Does '{unstated[0]}' step or ramp between its time stamps? "
            "List the outputs that step in the model's 'held', or give held=[] to interpolate them all."
        )
    signals = dict(trace.signals)
    for name, way in ways.items():
        if way == "linear" or not (way or name in (held or ())):
            own = trace.recorded[name]
            ramp = np.interp(trace.time, trace.time[own], trace[name][own], np.nan, np.nan)
            signals[name] = np.where(own, trace[name], ramp)
    return trace.replace(signals=signals, recorded=None)


def _without_twins(pairs: list[tuple[str, object]]) -> dict[str, object]:
    refuse_twins([name for name, _ in pairs])
    return dict(pairs)


def _read_json(path: Path, wanted: Sequence[str]) -> Results:
    try:
        data = json.loads(path.read_bytes(), object_pairs_hook=_without_twins)
    except (ValueError, RecursionError) as error:
        raise FalsumError(f"{path.name} is not valid JSON: {error}.") from None
    if isinstance(data, list) and data and all(isinstance(row, dict) for row in data):
        data = {
            name: [row.get(name) for row in data] for name in dict.fromkeys(k for row in data for k in row)
        }
    if not isinstance(data, dict):
        raise FalsumError(f"{path.name} must hold an object of arrays by name, or an array of rows.")
    spelt = {name.lower(): name for name in data}
    clock = spelt.get("time") or ("t" if "t" in data and "t" not in wanted else None)
    time = None if clock is None else np.atleast_1d(as_signal(clock, data.pop(clock)))
    if time is not None:
        check_stamps(time, f"In {path.name}, '{clock}'")
    signals = {}
    for name in wanted or data:
        key = name if name in data else spelt.get(name.lower())
        if key not in data:
            raise unknown_name(f"signal in {path.name}:", name, data)
        signal = signals[name] = as_signal(name, data[key])
        if signal.ndim > 1 or (time is not None and signal.shape not in ((), time.shape)):
            raise FalsumError(
                f"In {path.name}, '{key}' has shape {signal.shape}, not one value a time stamp."
            )
    return Results(time, signals)
