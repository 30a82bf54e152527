"""The guard on every option that names a file to write.

A forgotten argument turns an input into the output, as in `falsum check --report a.smv b.smv`. So a file is
replaced only if its content shows that Falsum wrote it for the same purpose.
"""

import re
from enum import Enum
from pathlib import Path

from falsum.errors import FalsumError

DRAWING_MARK = "Drawn by Falsum"  # goes into a drawing's comment, or a plot's metadata
EVIDENCE_MARK = "Evidence written by Falsum"


class Output(Enum):
    """The kinds of output, each with the pattern by which its files are recognised."""

    # The second form is that of pages from version 0.1.0.
    PAGE = rb'<meta name="generator" content="Falsum|img-src data:">\s*<link rel="icon" href="data:,">'
    JUNIT = rb'<testsuite name="falsum replay"'
    TABLE = rb"Expected: all simulations spent, over successes|\Arequirement,method,.*expected_simulations"
    VALIDATION = rb'\A"system","property","instance","seed","simulations","total time"'
    DRAWING = DRAWING_MARK.encode()
    EVIDENCE = EVIDENCE_MARK.encode()


def output_file(path: str | Path, kind: Output, option: str) -> Path:
    """`path`, with its folders made, unless writing there would lose something. Call it before the work."""
    path = Path(path)
    if path.is_dir():
        raise FalsumError(f"{option} names the file to write, but {path} is a folder.")
    if path.is_file() and (content := path.read_bytes()) and not re.search(kind.value, content):
        raise FalsumError(
            f"{option} would overwrite {path}, which Falsum did not write for that purpose. "
            f"Give {option} another name, or delete that file."
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise FalsumError(f"{option} needs the folder {path.parent}, but a file is in its way.") from None
    return path
