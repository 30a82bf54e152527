"""`falsum.check`: prove or refute the properties of a finite-state model."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard

from falsum.checking.result import CheckResult, Iteration, PropertyResult, StateSpace
from falsum.checking.scheduler import Scheduler
from falsum.checking.settings import Preprocessing, Settings
from falsum.errors import FalsumError, unknown_name
from falsum.logic.formula import Formula

if TYPE_CHECKING:
    from falsum.checking.boolean import BooleanSystem
    from falsum.checking.frontends.model import Model

File = str | os.PathLike[str]

VACUITY_EFFORTS = ("quick", "full", "off")


def _suffix(model: object) -> str:
    return Path(model).suffix.lower() if isinstance(model, str | os.PathLike) else ""


def is_promela(model: object) -> TypeGuard[File]:
    return _suffix(model) in (".pml", ".prom", ".promela")


def is_aiger(model: object) -> TypeGuard[File]:
    return _suffix(model) in (".aig", ".aag")


def is_checkable(model: object) -> bool:
    """Whether the file's name is that of a finite-state model."""
    return _suffix(model) == ".smv" or is_promela(model) or is_aiger(model)


def check(
    model: File | BooleanSystem,
    properties: str | Formula | Sequence[str | Formula] = (),
    *,
    seconds: float | None = None,
    depth: int | None = None,
    memory: float | None = None,
    engine: str = "auto",
    library: str | None = None,
    states: bool = False,
    vacuity: str = "quick",
    evidence: File | None = None,
    fair: bool = False,
    define: str | Sequence[str] = (),
    include: File | Sequence[File] = (),
    on_iteration: Callable[[Iteration], None] | None = None,
    on_violation: Callable[[PropertyResult], None] | None = None,
) -> CheckResult:
    """Check `model`, which is an SMV, AIGER or Promela file or a `BooleanSystem`, with a result per property.

    properties: checked after the file's own, such as "AG (request -> AF grant)" or "LTLSPEC G F ready".
    seconds, memory: the budget, by default 300 s and 4096 MB. What is open at its end is `unknown`.
    depth: a bound on the length of the paths explored.
    engine: auto races bdd against sat, which is bmc, induction and abc or ic3. Promela goes to SPIN.
    library: cudd or oxidd; by default CUDD, where it is installed.
    states: count the reachable states in the same run.
    vacuity: quick looks for parts that do not matter in a small share of the time, full within the whole
        budget, and off not at all.
    evidence: a folder for files by which other tools can check the verdicts.
    fair: for Promela, check LTL under weak process fairness.
    define, include: macros, each NAME or NAME=VALUE, and folders to search for #include.
    on_iteration: called with each round of an engine.
    on_violation: for Promela, called with each claim that is refuted before the full searches begin.
    """
    settings = replace(Settings.of(engine, seconds, depth, memory, library), certify=evidence is not None)
    if vacuity not in VACUITY_EFFORTS:
        raise unknown_name("effort for vacuity", vacuity, VACUITY_EFFORTS)
    preprocessing = Preprocessing.of(define, include)
    extra = [properties] if isinstance(properties, str | Formula) else list(properties)
    if is_promela(model):
        from falsum.checking.spin.checker import check_promela

        if evidence is not None:
            raise FalsumError("SPIN's search leaves no evidence that another tool could check.")
        return check_promela(Path(model), extra, settings, preprocessing, fair, vacuity, on_violation)
    if fair or engine == "spin":
        raise FalsumError("SPIN and its fairness are for Promela (.pml). In SMV, write FAIRNESS running.")
    with Scheduler(settings, on_iteration) as scheduler:  # its first worker loads while the model is read
        loaded = read_model(model, extra, preprocessing)
        result = check_model(loaded, scheduler, states, vacuity, evidence)
    result.iterations = tuple(scheduler.iterations)
    result.last_inputs_count = is_aiger(model)
    result.explore = None if states else partial(_explore, loaded.again, settings)
    return result


def read_model(
    model: File | BooleanSystem, extra: Sequence[str | Formula], preprocessing: Preprocessing
) -> Model:
    if not is_aiger(model):
        from falsum.checking.frontends.smv.frontend import SmvModel
        from falsum.checking.frontends.smv.reader import Source

        return SmvModel(Source.of(model, extra, preprocessing))
    if preprocessing != Preprocessing():
        raise FalsumError("Macros and include folders are for SMV and Promela. A circuit has none.")
    from falsum.checking.frontends.aiger.frontend import AigerModel
    from falsum.checking.frontends.aiger.reader import read_graph

    return AigerModel(os.fspath(model), read_graph(Path(model)), extra)


def check_model(
    model: Model, scheduler: Scheduler, states: bool, vacuity: str = "quick", evidence: File | None = None
) -> CheckResult:
    from falsum.checking.checker import Checker
    from falsum.checking.evidence import clear_evidence, write_evidence
    from falsum.checking.frontends.smv.syntax import deep_recursion

    if evidence is not None:
        clear_evidence(Path(evidence))
    with deep_recursion():
        checker = Checker(model, scheduler, vacuity)
        result = checker.check(states)
    if evidence is not None and checker.results:
        result.properties = write_evidence(Path(evidence), model, checker.system, result, checker.proofs)
    return result


def _explore(again: Callable[[], Model], settings: Settings) -> StateSpace | None:
    from falsum.checking.checker import Checker
    from falsum.checking.frontends.smv.syntax import deep_recursion

    with Scheduler(replace(settings, engine="bdd", depth=None)) as scheduler, deep_recursion():
        return Checker(again(), scheduler).check(states=True, properties=False).state_space
