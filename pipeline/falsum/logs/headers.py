"""Which column a name means."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from falsum.errors import FalsumError, unknown_name
from falsum.logic.cells import from_text
from falsum.logic.labels import folded
from falsum.logic.units import SECONDS
from falsum.logs.ambiguity import Ambiguity

# Names that say that a column is the time. `T`, `step` and `clock` are as often signals.
TIME_NAMES = re.findall(
    r"\w+",
    "time timestamp timestamps datetime elapsedtime elapsed simtime simulationtime tout zeit temps tiempo "
    "seconds secs sec",
)

_WITH_UNIT = re.compile(r"(.+?)(?: \(([^()]*)\)|\[(?![\d,]+\])([^\[\]]*)\]| \[(1)\]|(?: / |, | in )(\S+))")
_CALL = re.compile(r"(.+)\(([^()]*)\)")  # V(out) and der(h), which nothing tells from speed(mph)
_TIME_WITH_UNIT = re.compile(
    r"(t|(?i:time|timestamps?|elapsed))[_ /]+(?i:(s|secs?|seconds|ms|us|µs|ns|min|h))"
)
_LONGEST_HEADER = 200  # characters; the patterns above are slow on a long text, which is no header


def key(name: str) -> str:
    """What is left of a name when letter case and the way of joining words do not count."""
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)", "", folded(name))


@dataclass(frozen=True)
class Header:
    text: str  # as in the file
    name: str
    unit: str = ""
    aliases: tuple[str, ...] = ()  # other names that find it, as a field's own does without its topic

    @staticmethod
    def read(cell: str) -> "Header":
        text = from_text(" ".join(cell.split()))
        if len(text) >= _LONGEST_HEADER:
            return Header(text, text)
        if match := _TIME_WITH_UNIT.fullmatch(text) or _WITH_UNIT.fullmatch(text):
            return Header(text, match[1].strip(), match[match.lastindex or 0].strip())
        if (call := _CALL.fullmatch(text)) and (timed := Header(text, call[1], call[2])).is_time:
            return timed
        return Header(text, text)

    @cached_property
    def keys(self) -> frozenset[str]:
        """`speed` finds `speed(mph)` too, though the brackets stay part of its name."""
        call = len(self.text) < _LONGEST_HEADER and _CALL.fullmatch(self.text)
        return frozenset(map(key, (self.text, self.name, call[1] if call else self.name, *self.aliases)))

    @property
    def is_time(self) -> bool:
        """Whether it says so, by its name or as `t` or `T` with a unit of time. A bare `t` counts too."""
        if self.name in ("t", "T"):
            return self.unit.lower() in SECONDS or (self.name, self.unit) == ("t", "")
        return key(self.name) in TIME_NAMES

    @property
    def is_date(self) -> bool:
        return not self.keys.isdisjoint(("date", "datum"))

    @property
    def subsecond(self) -> float | None:
        """The seconds in its unit, if it is named after a small one, as `stamp.nanosec` is."""
        seconds = SECONDS.get(re.split(r"[./]", key(self.name))[-1], 1)
        return seconds if seconds < 1 else None


def matches(name: str, headers: Sequence[Header]) -> list[int]:
    """The columns that match best: to the letter, without their unit, or by `key`."""
    wanted = key(name)
    for is_match in (lambda h: h.text == name, lambda h: h.name == name, lambda h: wanted in h.keys):
        if found := [index for index, header in enumerate(headers) if is_match(header)]:
            return found
    return []


def find(name: str, headers: Sequence[Header]) -> int:
    found = matches(name, headers)
    if not found:
        raise unknown_name("column", name, [header.name for header in headers if header.name])
    if len(found) > 1:
        columns = " and ".join(f"column {index + 1} ('{headers[index].text}')" for index in found[:3])
        raise FalsumError(f"'{name}' could be {columns}. Use the whole header in quotes, or rename one.")
    return found[0]


def all_names(headers: Sequence[Header]) -> dict[str, int]:
    """Each named column by its name; by its whole header, where two would share a name."""
    counts = Counter(header.name for header in headers)
    names = {k: h.name if counts[h.name] == 1 else h.text for k, h in enumerate(headers) if h.name}
    for name, count in Counter(names.values()).items():
        if count > 1:
            find(name, headers)  # raises, naming the columns
    return {name: index for index, name in names.items()}


def find_clock(headers: Sequence[Header], name: str | None) -> list[int]:
    """The time column, if there is one, and after it any that hold its date or its fraction of a second."""
    if name is None:
        times = [header for header in headers if header.is_time]
        times = [header for header in times if key(header.name) == "time"] or times
        times = times or [header for header in headers if header.is_date]
        if not times:
            return []
        if len(times) > 1:
            texts = [header.text for header in times]
            raise Ambiguity(f"The time could be {' or '.join(texts[:5])}. Say --time COLUMN.", "time", texts)
        name = times[0].text
    time = find(name, headers)
    return [time, *(k for k, h in enumerate(headers) if (h.is_date or h.subsecond) and k != time)]
