"""Which column a name means."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from falsum.errors import FalsumError, unknown_name
from falsum.logic.cells import from_text
from falsum.logic.units import SECONDS

# In order of preference.
TIME_NAMES = re.findall(
    r"\w+",
    "time timestamp datetime elapsedtime elapsed simtime simulationtime tout zeit temps tiempo "
    "seconds secs sec clock t date step",
)

_WITH_UNIT = re.compile(r"(.+?)(?:\(([^()]*)\)|\[(?![\d,]+\])([^\[\]]*)\]| \[(1)\]|(?: / |, | in )(\S+))")
_TIME_WITH_UNIT = re.compile(r"(?i)(t|time|timestamp|elapsed)[_ /]+(s|secs?|seconds|ms|us|µs|ns|min|h)")


def folded(text: str) -> str:
    """Without letter case, and with one encoding for each accented letter."""
    return unicodedata.normalize("NFKC", text).casefold()


def key(name: str) -> str:
    """What is left of a name when letter case and the way of joining words do not count."""
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)", "", folded(name))


@dataclass(frozen=True)
class Header:
    text: str  # as in the file
    name: str
    unit: str = ""

    @staticmethod
    def read(cell: str) -> "Header":
        text = from_text(" ".join(cell.split()))
        match = len(text) < 200 and (_TIME_WITH_UNIT.fullmatch(text) or _WITH_UNIT.fullmatch(text))
        if not match:
            return Header(text, text)
        return Header(text, match[1].strip(), match[match.lastindex or 0].strip())

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset((key(self.text), key(self.name)))

    @property
    def is_date(self) -> bool:
        return not self.keys.isdisjoint(("date", "datum"))

    @property
    def subsecond(self) -> float | None:
        """The seconds in its unit, if it is named after a small one, as `stamp.nanosec` is."""
        seconds = SECONDS.get(re.split(r"[./]", key(self.name))[-1], 1)
        return seconds if seconds < 1 else None


def find(name: str, headers: Sequence[Header]) -> int:
    """The one column that matches best: to the letter, without its unit, or by `key`."""
    wanted = key(name)
    for matches in (lambda h: h.text == name, lambda h: h.name == name, lambda h: wanted in h.keys):
        found = [index for index, header in enumerate(headers) if matches(header)]
        if len(found) > 1:
            columns = " and ".join(f"column {index + 1} ('{headers[index].text}')" for index in found[:3])
            raise FalsumError(f"'{name}' could be {columns}. Use the whole header in quotes, or rename one.")
        if found:
            return found[0]
    raise unknown_name("column", name, [header.name for header in headers if header.name])


def find_clock(headers: Sequence[Header], name: str | None, signals: Collection[str]) -> list[int]:
    """The time column, if there is one, and after it any that hold its date or its fraction of a second."""
    dated = any(header.is_date for header in headers)

    def is_temperature(h: Header) -> bool:
        return h.name == "T" and ("T" in signals or dated or h.unit.lower() not in ("", *SECONDS))

    keys = {name for header in headers if not is_temperature(header) for name in header.keys}
    name = name or next((name for name in TIME_NAMES if name in keys), None)
    if name is None:
        return []
    time = find(name, headers)
    return [time, *(k for k, h in enumerate(headers) if (h.is_date or h.subsecond) and k != time)]
