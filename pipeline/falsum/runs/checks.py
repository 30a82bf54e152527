"""A model check in a run folder: its rounds in the journal, and its results with their evidence."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from falsum.checking import result as results
from falsum.checking.api import is_aiger, is_checkable, is_promela, read_model
from falsum.checking.result import Branch, CheckResult, Iteration, PropertyResult, StateSpace
from falsum.checking.settings import Preprocessing
from falsum.errors import FalsumError
from falsum.logic import formula
from falsum.logic.trace import Trace
from falsum.logic.verdict import Verdict
from falsum.runs.folder import RunFolder

EVIDENCE = "check.json"
_STORED_TYPES = {
    name: kind for module in (formula, results) for name, kind in vars(module).items() if is_dataclass(kind)
}


def journal_writer(run: RunFolder) -> Callable[[Iteration], None]:
    """Each engine's rounds are steps of its own curves, such as bdd_frontier_nodes."""
    steps: Counter[str] = Counter()

    def write(iteration: Iteration) -> None:
        engine = iteration.engine.split()[0].lower()
        sizes = {
            f"{engine}_{key}": size for key, size in {"depth": iteration.depth, **iteration.sizes}.items()
        }
        run.append({"step": steps[engine], "engine": iteration.engine, **sizes})
        steps[engine] += 1

    return write


def summary(result: CheckResult) -> dict[str, Any]:
    keys: tuple[str, ...] = (
        "kind",
        "name",
        "instance",
        "line",
        "text",
        "verdict",
        "value",
        "reason",
        "engine",
        "seconds",
    )
    keys += ("vacuous", "never_met", "vacuity_open", "evidence")
    verdicts = Counter(one.verdict for one in result)
    return {
        "verdict": result.verdict,
        "simulations": 0,
        "robustness": None,
        "model": result.model,
        "seconds": result.seconds,
        **{f"properties_{verdict}": verdicts[verdict] for verdict in Verdict},
        "properties_vacuous": len(result.vacuous),
        **(result.state_space._asdict() if result.state_space else {}),
        "caveats": [caveat.message for caveat in result.caveats],
        "properties": [{key: getattr(one, key) for key in keys} for one in result],
    }


def record_check(run: RunFolder, result: CheckResult) -> None:
    from falsum.runs.counterexamples import FOLDER, trace_csv

    model = Path(result.model)
    run.write(f"model{model.suffix.lower()}", model.read_bytes())
    for number, one in enumerate(result, 1):
        for stem, trace in _traces(str(number), one.counterexample, one.branches):
            run.write(f"{FOLDER}/{stem}.csv", trace_csv(trace))
    for caveat in result.caveats:
        if caveat.trace is not None:
            run.write(f"{FOLDER}/{caveat.kind}.csv", trace_csv(caveat.trace))
    bare = [replace(one, origin_of=None) for one in result]
    run.write_json(EVIDENCE, _encoded(replace(result, properties=tuple(bare), iterations=(), explore=None)))
    run.write_result(summary(result))


def load_check(run: RunFolder) -> CheckResult:
    """Without checking anything again."""
    if run.result is None:
        raise FalsumError(f"{run.path} has no result yet. To get one: falsum resume {run.path}")
    result: CheckResult = _decoded(run.read_json(EVIDENCE))
    properties = [replace(one, verdict=Verdict(one.verdict)) for one in result]
    return replace(
        result,
        properties=tuple(_with_origins(run, properties)),
        state_space=StateSpace(*result.state_space) if result.state_space else None,
    )


def _with_origins(run: RunFolder, properties: list[PropertyResult]) -> list[PropertyResult]:
    copy = next(filter(is_checkable, run.path.glob("model.*")), None)
    if copy is None or is_promela(copy) or all(one.counterexample is None for one in properties):
        return properties
    if not is_aiger(copy) and re.search(rb"#\s*include", copy.read_bytes()):  # it is not the whole model
        return properties
    macros = Preprocessing.of(run.config["model"].get("define", ()), ())
    model = read_model(copy, [str(text) for text in run.config.get("properties", ())], macros)
    return [
        one if one.counterexample is None else replace(one, origin_of=model.origins(key, one.counterexample))
        for key, one in enumerate(properties)
    ]


def _traces(stem: str, trace: Trace | None, branches: Sequence[Branch]) -> Iterator[tuple[str, Trace]]:
    if trace is not None:
        yield stem, trace
    for number, branch in enumerate(branches, 1):
        yield from _traces(f"{stem}.{number}", branch.trace, branch.branches)


def _encoded(value: Any) -> Any:
    if isinstance(value, Trace):
        signals = {name: values.tolist() for name, values in value.items()}
        return {"type": "Trace", "steps": value.time.size, "loop": value.loop, "signals": signals}
    if is_dataclass(value):
        return {"type": type(value).__name__} | {
            f.name: _encoded(getattr(value, f.name)) for f in fields(value)
        }
    return [_encoded(item) for item in value] if isinstance(value, tuple) else value


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_decoded, value))
    if not isinstance(value, dict):
        return value
    if value["type"] == "Trace":
        return Trace(range(value["steps"]), value["signals"], {"time": "step"}, value["loop"])
    kind: Any = _STORED_TYPES[value["type"]]
    return kind(**{key: _decoded(item) for key, item in value.items() if key != "type"})
