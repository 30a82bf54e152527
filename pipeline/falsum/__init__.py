"""Falsum: can this system break this requirement?"""

from importlib import import_module
from typing import Any

from falsum.displayable import Displayable

# Imported on first use, so that `falsum --help` and simulation workers never wait for numba or scipy.
_PUBLIC = {
    "BooleanSystem": "checking.boolean",
    "Budget": "search.budget",
    "FalsumError": "errors",
    "Input": "systems.variables",
    "Listener": "workflows.session",
    "Mirror": "runs.mlflow.mirror",
    "Model": "systems.model",
    "ModelAssertionError": "errors",
    "Observation": "search.strategy",
    "Parameter": "systems.variables",
    "Parameterization": "inputs.parameterization",
    "Problem": "search.strategy",
    "Proposal": "search.strategy",
    "RunFolder": "runs.folder",
    "SimulationError": "errors",
    "Strategy": "search.strategy",
    "Trace": "logic.trace",
    "Verdict": "logic.verdict",
    "check": "checking.api",
    "compare": "workflows.compare",
    "compose": "workflows.config.compose",
    "draw_bdd": "checking.drawing",
    "draw_states": "checking.drawing",
    "estimate": "questions.estimation",
    "evaluate": "logic.monitor",
    "explain": "logic.explanation",
    "export": "workflows.export",
    "failure_region": "questions.region",
    "falsify": "workflows.falsify",
    "init": "workflows.starter",
    "learn": "questions.learning",
    "list_options": "workflows.listing",
    "load_model": "workflows.models",
    "load_requirement": "workflows.config.requirements",
    "load_result": "runs.searches",
    "mine": "questions.mining",
    "parse": "logic.parser",
    "read_trace": "logs",
    "repeat": "workflows.repeat",
    "replay": "workflows.replay",
    "resume": "workflows.jobs",
    "robustness": "logic.monitor",
    "run": "workflows.jobs",
    "shrink": "questions.shrinking.shrink",
    "study": "workflows.jobs",
    "track": "workflows.track",
    "write_report": "workflows.reports",
}
__all__ = sorted(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("falsum")
    if name not in _PUBLIC:
        raise AttributeError(f"module 'falsum' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"falsum.{_PUBLIC[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__


def _renderer() -> Any:
    from falsum.report import display

    return display


Displayable.renderer = _renderer
