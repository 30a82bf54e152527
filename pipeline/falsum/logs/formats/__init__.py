"""One module a format, found by its place here.

Each has `recognizes(path, head)`, where `head` is the first bytes of a file or empty for a folder, and
`open_log(path, request)`. Its library is imported only then. A file that none recognizes is read as text.
"""

import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import pyarrow as pa

from falsum.errors import FalsumError
from falsum.logs.log import Log
from falsum.logs.request import Request
from falsum.logs.tables.text import MAX_BYTES, TextTable

_HEAD_BYTES = 4096


def open_log(path: Path, request: Request) -> Log:
    head = b""
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    if head or path.is_dir():  # not a pipe, which can be read only once
        for module in pkgutil.iter_modules(__path__):
            reader = import_module(f"{__name__}.{module.name}")
            if reader.recognizes(path, head):
                return reader.open_log(path, request)
    if path.stat().st_size > MAX_BYTES:
        raise FalsumError(f"A text file may have {MAX_BYTES // 10**9} GB at most. Use Parquet.")
    return TextTable(path.read_bytes(), request)


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Puts the file's name in front of any error."""
    try:
        yield
    except FalsumError as error:
        error.args = (f"{path}: {error}",)
        raise
    except (pa.ArrowException, UnicodeError) as error:
        raise FalsumError(f"{path}: {error}") from None
    except OSError as error:
        raise FalsumError(f"{path}: {error.strerror or error}.") from None
