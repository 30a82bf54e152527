"""What an adapter raises when the user's code fails partway through a run."""

import traceback
from typing import Any

from falsum.errors import FalsumError, ModelAssertionError, SimulationError
from falsum.systems.references import describe, printable


def assertion_text(error: Exception) -> str:
    """Its message. A bare `assert` has none, and is known by its line of code."""
    line = traceback.extract_tb(error.__traceback__)[-1].line if error.__traceback__ else None
    return printable(str(error) or line or "an assertion without a message")


def stopped_by(error: Exception, outputs: Any) -> Exception:
    """The error with the `outputs` so far, which are then judged. A mistake in the model stays as it is."""
    if isinstance(error, FalsumError):
        return FalsumError(error)
    if isinstance(error, AssertionError | ModelAssertionError):
        return ModelAssertionError(assertion_text(error), outputs)
    if isinstance(error, SimulationError):
        error.outputs = outputs
        return error
    return SimulationError(describe(error), outputs)
