"""What an FMU logs and prints, kept off the terminal and turned into the error that ends its run."""

import ctypes
import os
import re
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from threading import Lock
from typing import Any

from falsum.errors import ModelAssertionError, SimulationError

_KEPT_MESSAGES = 20  # Dymola follows an error's cause with further messages
_KEPT_BYTES = 2000
_WARNING = 1  # the highest FMI status that is no failure
# FMI has no status for a failed assertion, so it is known by how the exporter's runtime words it.
_ASSERTIONS = (
    re.compile(r'\| error +\|.*\n.*assertion has been violated.*\n.*--> "((?s:.*?))"\n'),  # OpenModelica
    re.compile(r"error was detected at time:.*\s+((?s:.*?))\s+(?:The f|F)ailed condition"),  # Dymola
)
_C_RUNTIME = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
_streams = Lock()  # standard output and error belong to the whole process


class Messages:
    def __init__(self) -> None:
        self._logged: deque[tuple[int, str]] = deque(maxlen=_KEPT_MESSAGES)
        self._printed = ""

    def log(self, *arguments: Any) -> None:
        """The logger of FMI 2 and of FMI 3, whose last three arguments agree."""
        status, _category, text = arguments[-3:]
        self._logged.append((status, (text or b"").decode(errors="replace").strip()))

    @contextmanager
    def capturing(self) -> Iterator[None]:
        """Some FMUs bypass the logger and print from C."""
        with _streams, TemporaryFile() as file:
            originals = {stream: os.dup(stream) for stream in (1, 2)}
            _C_RUNTIME.fflush(None)
            try:
                for stream in originals:
                    os.dup2(file.fileno(), stream)
                yield
            finally:
                _C_RUNTIME.fflush(None)
                for stream, original in originals.items():
                    os.dup2(original, stream)
                    os.close(original)
                file.seek(max(0, file.seek(0, os.SEEK_END) - _KEPT_BYTES))
                self._printed = file.read().decode(errors="replace").replace("\r\n", "\n")

    def __str__(self) -> str:
        return "\n".join([*(text for _, text in self._logged), self._printed])

    def failure(self, summary: str) -> SimulationError:
        """The error for an FMI call that failed."""
        asserted = [text for wording in _ASSERTIONS for text in wording.findall(str(self))]
        complaints = [text for status, text in self._logged if status > _WARNING]
        asserted = asserted or [text for text in complaints if re.search(r"\bassert", text, re.IGNORECASE)]
        if asserted:
            return ModelAssertionError(asserted[-1])
        return SimulationError(f"{summary} {self}".strip())
