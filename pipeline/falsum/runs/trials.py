"""Stored searches as trials: selecting them, and telling which of them may be pooled."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from falsum.errors import FalsumError, unknown_name
from falsum.nested import flattened
from falsum.runs.folder import CONFIG, FINISHED, STARTUP, RunFolder
from falsum.runs.model_changes import CURRENT, model_version
from falsum.runs.sources import search_code

# A run's settings by dotted key, each as text. Trials are pooled only if these are equal.
Settings = tuple[tuple[str, str], ...]

LONGEST_VALUE = 48  # in a label


@dataclass(frozen=True)
class Trial:
    problem: Settings  # the model and the requirement
    method: Settings  # everything else, but for the seed and where the run is tracked
    seed: int
    falsified: bool
    simulations: int  # up to the first counterexample, or all that were spent
    seconds: float  # without start-up
    improvements: Sequence[Sequence[float]]  # the simulations at which the best robustness fell, and to what
    run: RunFolder | None = None


def digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def _settings(tree: Mapping[str, Any]) -> Settings:
    return tuple(sorted((key, _text(value)) for key, value in flattened(tree) if value is not None))


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json.dumps(value, sort_keys=True) if isinstance(value, list | bool) else str(value)


def read_configs(runs: Iterable[RunFolder]) -> None:
    """Parse once the configs that differ only in their seed: YAML is most of the cost of reading a run."""
    known: dict[tuple[bytes, bytes], dict[str, Any]] = {}
    for run in runs:
        with suppress(OSError, ValueError):  # `run.config` will say what is wrong
            before, seed, after = re.split(rb"(?m)^seed: (0|[1-9]\d*)$", (run.path / CONFIG).read_bytes())
            if (before, after) not in known:
                known[before, after] = run.config
            run.config = known[before, after] | {"seed": int(seed)}


def trials_of(run: RunFolder) -> list[Trial]:
    """One for each requirement that the run attacked; none unless it has finished."""
    if run.info["status"] != FINISHED or not (result := run.result):
        return []
    method = {key: value for key, value in run.config.items() if key not in ("seed", "tracking")}
    problem = {key: dict(method.pop(key)) for key in ("model", "requirement")}
    problem["model"]["code"] = model_version(run)
    method["strategy"] = method["strategy"] | {"code": _strategy_version(run)}
    method["version"] = run.info["versions"].get("falsum")
    requirement = problem.pop("requirement")
    if each := result.get("requirements"):
        texts = requirement["formula"] if isinstance(requirement["formula"], dict) else {}
        method["together"] = "+".join(each)
        outcomes = [
            ({"name": name, "formula": texts.get(name, one["formula"])}, one) for name, one in each.items()
        ]
    else:
        outcomes = [({"name": requirement.get("name") or result["formula"]}, result)]
    return [
        Trial(
            _settings(problem | {"requirement": requirement | own}),
            _settings(method),
            run.config["seed"],
            outcome["first_counterexample"] is not None,
            outcome["first_counterexample"] or outcome["simulations"],
            max(outcome["seconds"] - run.info.get(STARTUP, 0.0), 0.0),
            outcome["improvements"],
            run,
        )
        for own, outcome in outcomes
    ]


def _strategy_version(run: RunFolder) -> str | None:
    """That of the user's files, and for a study's trial, that of Falsum's own search code."""
    versions = [model_version(run, "strategy_sources")] if run.info.get("strategy_sources") else []
    if code := run.tags.get("code"):
        versions.append(CURRENT if code == search_code() else code)
    return " ".join(one for one in versions if one != CURRENT) or (CURRENT if versions else None)


def select(runs: Sequence[RunFolder], conditions: Iterable[str]) -> list[RunFolder]:
    """The runs that meet every KEY=VALUE[,VALUE...], where a key is a tag, a setting or a config group."""
    for condition in conditions:
        key, _, wanted = condition.partition("=")
        values = [run.tags[key] if key in run.tags else _searchable(run).get(key) for run in runs]
        known = list(dict.fromkeys(value for value in values if value is not None))
        if not known and key == "study":
            raise FalsumError(f"Unknown study '{wanted}'. None of these runs belongs to a study.")
        if not known:
            raise unknown_name("tag or setting", key, sorted({k for run in runs for k in _searchable(run)}))
        choices = [wanted] if wanted in known else wanted.split(",")
        for choice in choices:
            if choice not in known:
                error = unknown_name(key, choice, known)
                error.add_note(f"No run is left with {key}={choice}.")
                raise error
        runs = [run for run, value in zip(runs, values, strict=True) if value in choices]
    return list(runs)


def _searchable(run: RunFolder) -> dict[str, str]:
    settings = dict(_settings(run.config))
    groups = {key.removesuffix(".name"): value for key, value in settings.items() if key.endswith(".name")}
    return settings | groups | run.tags


def problem_labels(problems: Iterable[Settings]) -> dict[Settings, str]:
    """The requirement's name, and whatever sets it apart from others of that name."""
    namesakes: dict[str, list[Settings]] = {}
    for problem in problems:
        namesakes.setdefault(dict(problem)["requirement.name"], []).append(problem)
    return {
        problem: label
        for group in namesakes.values()
        for problem, label in _labels(group, "requirement.name").items()
    }


def method_labels(methods: Iterable[Settings]) -> dict[Settings, str]:
    """The strategy's name, without its file if that is enough, and whatever else differs among them."""
    labels = _labels(methods, "strategy.name")
    short = {method: re.sub(r"^.+?\.py:|^[\w.]+:", "", label) for method, label in labels.items()}
    return short if len({*short.values()}) == len(short) else labels


def _labels(items: Iterable[Settings], name: str) -> dict[Settings, str]:
    settings = {item: dict(item) for item in items}
    keys = sorted({key for one in settings.values() for key in one} - {name})
    keys.sort(key=lambda key: key != "parameterization.name")

    def varies(key: str, own: Mapping[str, str]) -> bool:
        """An option is compared only among those who made the same choice in its group."""
        choice = key.partition(".")[0] + ".name"
        peers = (one for one in settings.values() if key == choice or one.get(choice) == own.get(choice))
        return any(one.get(key) != own.get(key) for one in peers)

    return {
        item: " ".join([own[name], *(_mention(key, own.get(key), name) for key in keys if varies(key, own))])
        for item, own in settings.items()
    }


def _mention(key: str, value: str | None, name: str) -> str:
    if key == "parameterization.name":
        return str(value)
    if value and len(value) > LONGEST_VALUE:
        value = f"{value[: LONGEST_VALUE - 8]}~{digest(value)[:6]}"
    return f"{key.removeprefix(name.removesuffix('name')).removesuffix('.name')}={value or 'null'}"
