"""The Python entry point for falsification."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from falsum.errors import FalsumError
from falsum.inputs.parameterization import Parameterization
from falsum.runs.searches import reusable
from falsum.search.budget import Budget
from falsum.search.history import Recall
from falsum.search.loop import Observer, Search
from falsum.search.problems import Requirements
from falsum.search.result import Result
from falsum.search.strategy import Observation
from falsum.search.strategy_catalog import StrategySpec
from falsum.systems.model import Model


def falsify(
    model: Model,
    formula: Requirements,
    strategy: StrategySpec = "auto",
    parameterization: str | Mapping[str, Any] | Parameterization = "adaptive",
    budget: int | Mapping[str, Any] | Budget = 300,
    seed: int = 0,
    timeout: float | None = None,
    workers: int = 1,
    *,
    isolate: bool = False,
    cluster: str | None = None,
    initial: Iterable[Any] = (),
    reuse: Any = (),
    confirm: bool = False,
    between: str | None = None,
    observers: Sequence[Observer] = (),
    history: Iterable[Observation] = (),
    recall: Recall | None = None,
) -> Result:
    """Search for inputs with which `model` violates `formula`, or each of a list or mapping of formulas.

    It prints and writes nothing; `track` is the same search with a record. `seed` settles its random choices.

    `strategy` and `parameterization` are names, or mappings of `name` and options. `budget` is a number
    of simulations, or a mapping of `simulations`, `seconds`, `steps` and `counterexamples`.

    The simulator runs in this process, unless it has a `timeout` in seconds, several `workers`, the
    address of a Dask `cluster`, or `isolate` is set. `initial` holds known inputs to try first: stimuli,
    earlier counterexamples, or values as `model.simulate` takes them. With `confirm`, a counterexample
    must repeat in a new process, as on the command line. With `between` set to "hold" or "linear", here or
    on the model, traces are judged in continuous time.

    `reuse` lists earlier results or run folders, whose simulations guide this search at no cost in budget.

    Each of `observers` is called as `observer(observation, trace)` after every simulation. `history`
    resumes a search from its observations, and `recall(index)` may supply their stored traces.
    """
    search = Search(
        model,
        formula,
        strategy,
        parameterization,
        budget,
        seed,
        timeout,
        workers,
        isolate=isolate,
        cluster=cluster,
        initial=initial,
        reuse=reusable(reuse),
        confirm=confirm,
        between=between,
    )
    result = search.run(observers, history, recall)
    if result.question:
        raise FalsumError(result.question)
    return result
