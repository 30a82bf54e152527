"""What an adapter raises when the user's code fails partway through a run."""

from typing import Any

from falsum.errors import FalsumError, ModelAssertionError, SimulationError
from falsum.systems.references import describe


def stopped_by(error: Exception, outputs: Any) -> Exception:
    """The error with the `outputs` so far, which are then judged. A mistake in the model stays as it is."""
    if isinstance(error, FalsumError):
        return FalsumError(error)
    if isinstance(error, AssertionError | ModelAssertionError):
        return ModelAssertionError(str(error) or describe(error), outputs)
    if isinstance(error, SimulationError):
        error.outputs = outputs
        return error
    return SimulationError(describe(error), outputs)
