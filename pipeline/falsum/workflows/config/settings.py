"""A run's settings as plain, checked objects. conf/falsum.yaml says what each of them means."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from pathlib import PurePath
from typing import Any, Self, TypeVar

from falsum.errors import FalsumError, unknown_name
from falsum.runs.options import unmarked
from falsum.type_check import checked
from falsum.workflows.config.choices import check_requirement, is_finite_state
from falsum.workflows.config.groups import options
from falsum.workflows.config.reader import read_yaml

T = TypeVar("T")


@dataclass(frozen=True)
class Limits:
    simulations: int | None = 300
    seconds: float | None = None
    counterexamples: int | None = 1
    steps: int | None = None
    depth: int | None = None
    memory: float | None = None


@dataclass(frozen=True)
class Shrinking:
    simulations: int = 60
    seconds: float | None = None
    cost: str | None = None


@dataclass(frozen=True)
class Tracking:
    dir: str = "runs"
    mlflow: bool = True
    uri: str | None = None
    experiment: str = "falsum"
    tags: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Config:
    """A group that takes options of its own is a mapping of `name` and options, checked by what it builds."""

    model: dict[str, Any] = field(default_factory=dict)
    requirement: dict[str, Any] = field(default_factory=dict)
    strategy: dict[str, Any] = field(default_factory=dict)
    parameterization: dict[str, Any] = field(default_factory=dict)
    budget: Limits = Limits()
    question: dict[str, Any] | None = None
    study: dict[str, Any] | None = None
    seed: int = 0
    workers: int = 1
    timeout: float | None = None
    isolate: bool | None = None
    cluster: str | None = None
    initial: list[Any] = field(default_factory=list)
    reuse: list[str] = field(default_factory=list)
    properties: list[str] = field(default_factory=list)
    shrink: Shrinking = Shrinking()
    report: bool = True
    gate: bool = False
    tracking: Tracking = field(default_factory=Tracking)
    vars: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, tree: Mapping[str, Any]) -> Self:
        """From complete, resolved settings, such as `to_dict` gives and a run folder keeps."""
        config = build(cls, unmarked(tree))
        positive = {f"budget.{key}": value for key, value in vars(config.budget).items()}
        for name, value in (positive | {"workers": config.workers, "timeout": config.timeout}).items():
            if value is not None and not value > 0:
                raise FalsumError(f"'{name}' must be positive, not {value!r}.")
        for name, value in ("seed", config.seed), ("shrink.simulations", config.shrink.simulations):
            if value < 0:
                raise FalsumError(f"'{name}' must be 0 or more, not {value!r}.")
        if config.kind != "study":
            checked(config.model.get("name"), str, "model.name")
            for group in ("model", "strategy", "question"):
                _check_options(group, getattr(config, group) or {})
        if config.reuse and config.kind != "search":
            raise FalsumError("'reuse' is for searches. A limit takes earlier runs as 'question.reuse'.")
        if config.kind in ("search", "analysis"):
            check_requirement(config.requirement)
            if config.properties:
                raise FalsumError(
                    "'properties' is for SMV, AIGER and Promela models. A simulator takes a 'formula'."
                )
        return config

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None or key not in _KINDS}

    def execution(self, builtin: bool = False) -> dict[str, Any]:
        """Where a model's simulations run, as keyword arguments of a Search or a Runner."""
        isolate = not builtin if self.isolate is None else self.isolate
        return {"workers": self.workers, "timeout": self.timeout, "isolate": isolate, "cluster": self.cluster}

    @property
    def kind(self) -> str:
        """study, analysis, check or search."""
        kinds = (kind for key, kind in _KINDS.items() if getattr(self, key) is not None)
        return next(kinds, "check" if is_finite_state(self.model) else "search")

    @property
    def label(self) -> str:
        """Tells the run from others at a glance."""
        subject = self.requirement.get("name") or PurePath(self.model.get("name", "").split(".py:")[0]).stem
        seed = f" seed {self.seed}" if self.kind != "check" else ""
        method = str((self.question or self.strategy).get("name", "")).rpartition(":")[2]
        return f"{subject} {method}{seed}"


_KINDS = {"study": "study", "question": "analysis"}


def _check_options(group: str, spec: Mapping[str, Any]) -> None:
    """An option that is a number or a switch in its file stays one."""
    file = options(group).get(str(spec.get("name")))
    for key, default in read_yaml(file).items() if file else ():
        if isinstance(default, int | float):
            checked(spec.get(key), (bool if isinstance(default, bool) else float) | None, f"{group}.{key}")


def build(kind: type[T], tree: Mapping[str, Any], prefix: str = "") -> T:
    """A dataclass from its settings, which `prefix` names in errors."""
    types: dict[str, Any] = {setting.name: setting.type for setting in fields(kind)}  # type: ignore[arg-type]
    for key in tree.keys() - types.keys():
        # A setting may have been typed without its section, as `simulations` for `budget.simulations`.
        nested = [f"{name}.{key}" for name, of in types.items() if is_dataclass(of) and hasattr(of, key)]
        if nested:
            raise FalsumError(f"Unknown setting '{key}'. Did you mean '{nested[0]}'?")
        raise unknown_name("setting", f"{prefix}{key}", [prefix + name for name in types])
    values = {}
    for key, value in tree.items():
        if is_dataclass(types[key]):
            values[key] = build(types[key], checked(value, dict, key), f"{key}.")
        else:
            values[key] = checked(value, types[key], prefix + key)
    return kind(**values)
