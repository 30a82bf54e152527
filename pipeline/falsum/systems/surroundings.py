"""What a model's code may set for its whole process, and Falsum must not inherit."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np


class Surroundings:
    """A model's own working directory, and how NumPy treats its floating-point errors.

    A run's files go to the caller's directory, and the surrogates underflow as a matter of course.
    """

    def __init__(self) -> None:
        self.folder: str | None = None  # to which the code has moved
        self.errors = np.geterr()

    @contextmanager
    def entered(self) -> Iterator[None]:
        """The block goes on from what the last one set. Afterwards the caller has its own again."""
        callers = _folder()
        if self.folder:
            with suppress(OSError):  # a temporary one
                os.chdir(self.folder)
        with np.errstate(**self.errors):
            try:
                yield
            finally:
                self.errors, self.folder = np.geterr(), None
                if callers and (left := _folder()) != callers:
                    self.folder = left
                    os.chdir(callers)


def _folder() -> str | None:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return None
