"""What to print for the exception that ended a job."""

import os
import sysconfig
import traceback
from pathlib import Path

from falsum.errors import FalsumError
from falsum.runs.credentials import conceal

_NOT_THE_USERS = (
    "<",
    f"{Path(__file__).parents[1]}{os.sep}",
    *(f"{sysconfig.get_path(kind)}{os.sep}" for kind in ("stdlib", "purelib", "platlib")),
)


def explained(error: BaseException) -> str:
    """The message of bad input; the user's part of the traceback, if their code raised; or else all of it."""
    if isinstance(error, FalsumError | OSError):
        return conceal("\n".join([str(error), *getattr(error, "__notes__", ())]))
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_NOT_THE_USERS):
        frames = frames.tb_next
    culprit = frames.tb_frame.f_code.co_qualname if frames else "Falsum, or a library that it calls,"
    summary = f"{type(error).__name__}: {error}".splitlines()[0]
    lines = traceback.format_exception(type(error), error, frames or error.__traceback__)
    return conceal(f"{culprit} failed. {summary}\n{''.join(lines).rstrip()}")
