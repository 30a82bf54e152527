"""Files that were recorded side by side, as one log."""

from collections.abc import Sequence
from pathlib import Path

from falsum.errors import FalsumError, unknown_name
from falsum.logic.trace import Trace
from falsum.logs.formats import naming, open_log
from falsum.logs.headers import matches
from falsum.logs.log import UNDATED, Log, Series, joined
from falsum.logs.request import Request

_DAY = 86_400 * 10**9  # in nanoseconds


class SeveralFiles(Log):
    def __init__(self, paths: Sequence[Path], request: Request) -> None:
        self.logs: dict[Path, Log] = {}
        for path in paths:
            with naming(path):
                self.logs[path] = open_log(path, request)
        super().__init__([header for log in self.logs.values() for header in log.headers])

    def read(self, request: Request) -> Trace:
        traces = {}
        for path, names in self._shares(request).items():
            log = self.logs[path]
            with naming(path):
                traces[path] = log.read(request.but(names=names))
                if traces[path].units.get("time") == "row":
                    raise FalsumError("There is no time column, by which to merge it with the others.")
            self.notes += [f"{path}: {note}" for note in log.notes]
            self.stopped = self.stopped or (log.stopped and f"{path}: {log.stopped}")
            self.flaw = self.flaw or (log.flaw and FalsumError(f"{path}: {log.flaw}"))
        units = {trace.units.get("time", "") for trace in traces.values()}
        if len(units) > 1:
            raise FalsumError("Some of the files give time a unit, and others none. Say --time-unit.")
        signals: dict[str, Series] = {}
        for (path, trace), delay in zip(traces.items(), self._delays(traces, request), strict=True):
            time = trace.time + delay
            for name, values in trace.items():
                if name in signals:
                    raise FalsumError(f"'{name}' is in {path}, and in an earlier file too.")
                series = Series(time, values, trace.units.get(name, ""), trace.interpolation.get(name))
                own = trace.recorded.get(name)
                signals[name] = series if own is None else series._replace(time=time[own], values=values[own])
        return joined(signals, "".join(units)).replace(stopped=self.stopped)

    def _shares(self, request: Request) -> dict[Path, tuple[str, ...] | None]:
        """The names to read from each file. A name that two files know is asked of both, and then refused."""
        if request.names is None:
            return dict.fromkeys(self.logs)
        names = [name for name in request.names if name != "time"]
        for name in names:
            if not matches(name, self.headers):
                raise unknown_name("signal", name, [header.name for header in self.headers])
        shares = {path: [n for n in names if matches(n, log.headers)] for path, log in self.logs.items()}
        return {path: tuple(share) for path, share in shares.items() if share}

    def _delays(self, traces: dict[Path, Trace], request: Request) -> list[float]:
        """By how many seconds each file's zero follows the earliest."""
        paths = list(traces)
        origins = [origin for path in paths if (origin := self.logs[path].origin)]
        if request.same_zero or not origins:
            return [0.0] * len(paths)
        if len(origins) < len(paths) or len({origin.calendar for origin in origins}) > 1:
            raise FalsumError(
                f"The clocks of {' and '.join(map(str, paths))} cannot be compared. "
                "If each one's time 0 is the same instant, say --same-zero."
            )
        starts = [origin.nanoseconds for origin in origins]
        if origins[0].calendar == UNDATED:
            starts = _past_midnight(starts, [round(trace.time[-1] * 1e9) for trace in traces.values()])
        return [(start - min(starts)) / 1e9 for start in starts]


def _past_midnight(starts: list[int], lengths: list[int]) -> list[int]:
    """A file that overlaps the last to begin only if it is of the next day, is of the next day."""
    last, length = max(zip(starts, lengths, strict=True))
    return [
        start + _DAY if start + own < last and start + _DAY <= last + length else start
        for start, own in zip(starts, lengths, strict=True)
    ]
