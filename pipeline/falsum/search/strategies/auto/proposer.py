"""What the portfolio asks of a proposer, and how one is found by its name."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib import import_module
from inspect import isabstract
from pkgutil import iter_modules
from typing import Any, NamedTuple

import numpy as np

from falsum.errors import FalsumError, unknown_name
from falsum.inputs.population import Population
from falsum.search.strategies.auto import proposers
from falsum.search.strategies.auto.archive import Archive, ArchivedRun, Target
from falsum.systems.references import is_reference, resolve

BUILT_IN = [module.name for module in iter_modules(proposers.__path__) if module.name[0] != "_"]


class Offer(NamedTuple):
    candidates: Population  # best first; the first that is new gets simulated
    learn: Callable[[ArchivedRun], None] | None = None  # called with its run, unless the simulation fails


class Proposer(ABC):
    precedence = 100  # of several that are urgent, the one with the lowest is asked first

    def __init__(self, archive: Archive, rng: np.random.Generator) -> None:
        self.archive, self.space, self.rng = archive, archive.space, rng

    @abstractmethod
    def offer(self, target: Target) -> Offer | None:
        """None if it does not apply; no candidates if it tried in vain. The archive is never empty."""

    def observe(self, member: Population, run: ArchivedRun | None) -> None:  # noqa: B027
        """Called for every simulation, whoever proposed it. `run` is None if it failed or has no sketch."""

    @property
    def prior(self) -> float:
        """The reward that it is expected to earn with a simulation, before it has earned any.

        Positive. A simulation that went all the way to zero would earn 1.
        """
        return 0.5

    @property
    def urgent(self) -> bool:
        """Whether it is in the middle of something, and should be asked first."""
        return False


def find_proposer(given: Any) -> tuple[str, type[Proposer]]:
    """From a built-in name, a class or its `file.py:Name`: the name in the journal, and the class."""
    if isinstance(given, str) and not is_reference(given):
        if given not in BUILT_IN:
            raise unknown_name("proposer", given, ["all", *BUILT_IN])
        return given, import_module(f"{proposers.__name__}.{given}").PROPOSER
    kind = resolve(given)
    if not (isinstance(kind, type) and issubclass(kind, Proposer)) or isabstract(kind):
        raise FalsumError(f"A proposer must be a subclass of Proposer with a method 'offer', not {kind!r}.")
    return kind.__name__, kind
