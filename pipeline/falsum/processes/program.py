"""Running an outside program."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from falsum.processes.tree import Ended, Tree


@dataclass(frozen=True)
class Finished(Ended):
    output: str
    timed_out: bool


def run_program(
    words: Sequence[str],
    *,
    folder: Path | None = None,
    env: Mapping[str, str] | None = None,
    seconds: float = math.inf,
    stdout: IO[bytes] | None = None,
    last_bytes: int | None = None,
) -> Finished:
    """Run it without a shell until it ends or `seconds` have passed. Raises OSError if it cannot start.

    `env` is added to this process's environment. The result's `output` is what the program printed, or the
    `last_bytes` of that, on both streams unless `stdout` takes the first.
    """
    with TemporaryFile() as log:
        tree = Tree(words, env, cwd=folder, stdout=stdout or log, stderr=log)
        try:
            timed_out = not tree.ends_within(seconds)
        finally:
            ended = tree.kill()
        size = log.seek(0, os.SEEK_END)
        log.seek(0 if last_bytes is None else max(0, size - last_bytes))
        output = log.read().decode(errors="replace").replace("\r\n", "\n")
    return Finished(ended.status, output, timed_out)
