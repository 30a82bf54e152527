"""What an FMU says about itself."""

import io
import itertools
import math
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import fmpy
import numpy as np

from falsum.errors import FalsumError, unknown_name

OUTPUT_ALIAS = "_D_outputAlias_"
_UNBOUNDED = 1e30  # exporters write the largest float or integer for "no limit"
_UNBOUNDED_INTEGER = 2**31 - 1


@dataclass(frozen=True)
class Scalar:
    """A variable, or one element of an FMI 3 array, counted from 1 as in `position[2]`."""

    variable: Any
    index: int = 0

    @property
    def real(self) -> bool:
        return self.variable.type in ("Real", "Float32", "Float64")

    @property
    def held(self) -> bool:
        """Whether it changes only at events."""
        return not self.real or self.variable.variability != "continuous"

    @property
    def labels(self) -> dict[int, str]:
        """An enumeration's names by value."""
        items = self.variable.declaredType.items if self.variable.type == "Enumeration" else ()
        return {int(item.value or i): item.name for i, item in enumerate(items, 1)}

    @property
    def settable(self) -> bool:
        variable = self.variable
        if variable.variability == "constant" or variable.causality == "structuralParameter":
            return False
        return variable.causality in ("input", "parameter") or variable.initial in ("exact", "approx")

    @property
    def start(self) -> str:
        """Its start value, as the description writes it."""
        text = str(self.variable.start or "0")
        entries = text.split() if self.variable.shape else [text]
        text = entries[self.index % len(entries)]
        return self.labels[int(text)] if text.isdigit() and int(text) in self.labels else text

    def attribute(self, name: str) -> Any:
        own = getattr(self.variable, name)
        return getattr(self.variable.declaredType, name, None) if own is None else own

    def rules(self) -> dict[str, Any]:
        """The fields of its Parameter, as far as the description gives them."""
        rules: dict[str, Any] = {"unit": self.attribute("unit") or ""}
        if self.labels:
            low, high = float(self.attribute("min") or "-inf"), float(self.attribute("max") or "inf")
            return rules | {
                "choices": [label for value, label in self.labels.items() if low <= value <= high]
            }
        if self.variable.type == "Boolean":
            return rules | {"kind": "boolean"}
        if self.variable.type.startswith("UInt"):
            rules["low"] = 0.0
        for end, name in ("low", "min"), ("high", "max"):
            if (limit := self.attribute(name)) is not None and abs(float(limit)) < (
                _UNBOUNDED if self.real else _UNBOUNDED_INTEGER
            ):
                rules[end] = float(limit)
        return rules | {"kind": "real" if self.real else "integer"}

    def check(self, name: str, value: Any) -> None:
        """Refuse a value that would reach the FMU as another, as C truncates and wraps without a word."""
        kind = self.variable.type
        if labels := self.labels:
            if value not in (*labels, *labels.values()):
                raise unknown_name(f"choice of '{name}':", str(value), labels.values())
            return
        if kind == "Boolean":
            fits, wanted = value in (0, 1), "true or false"
        elif self.real or kind == "String":
            fits, wanted = isinstance(value, Real) or not self.real, "a number"
        else:
            limits = np.iinfo("int32" if kind == "Integer" else kind.lower())
            fits = (
                isinstance(value, Real) and value == value // 1 and limits.min <= float(value) <= limits.max
            )
            wanted = f"whole numbers from {limits.min} to {limits.max}"
        if not fits:
            raise FalsumError(f"'{name}' takes {wanted}, not {value!r}.")

    def encode(self, value: Any) -> Any:
        """Numbers for the FMU, from a scalar or an array in the model's terms."""
        if self.labels and np.asarray(value).dtype.kind == "U":
            return np.vectorize({label: number for number, label in self.labels.items()}.get)(value)
        return value

    def decode(self, values: Sequence[Any]) -> np.ndarray:
        if labels := self.labels:
            return np.array([labels.get(number, str(number)) for number in values])
        if self.variable.type == "String":
            return np.array(
                [text.decode(errors="replace") if isinstance(text, bytes) else text or "" for text in values]
            )
        return np.array(values, bool if self.variable.type == "Boolean" else float if self.real else None)


class Experiment(NamedTuple):
    """The description's default experiment, with 0 for what it leaves out."""

    start: float
    stop: float
    step: float
    tolerance: float


def experiment(description: Any) -> Experiment:
    names = "startTime", "stopTime", "stepSize", "tolerance"
    return Experiment(*(float(getattr(description.defaultExperiment, name, None) or 0) for name in names))


def fixed_step(description: Any) -> float:
    """The step by which its co-simulation advances, or 0 if it declares none."""
    return float(getattr(description.coSimulation, "fixedInternalStepSize", None) or 0)


def capabilities(description: Any, interface: str) -> Any:
    """None if the FMU lacks the interface."""
    return description.coSimulation if interface == "cosimulation" else description.modelExchange


def states(description: Any) -> set[Any]:
    return {unknown.variable.derivative for unknown in description.derivatives}


def size_of(variable: Any) -> int:
    return math.prod(variable.shape or ())


def platforms(description: Any) -> list[str]:
    """The folders under `binaries` that suit this machine. FMI 2 took over FMI 3's names for Arm."""
    if description.fmiMajorVersion == 3:
        return [fmpy.platform_tuple]
    own = [fmpy.platform, fmpy.platform_tuple]
    return own[::-1] if fmpy.architecture == "aarch64" else own


def read(path: Path) -> Any:
    """The model description of an FMU that can run here."""
    description = describe(path)
    check_runnable(path, description)
    return description


def describe(path: Path) -> Any:
    if not path.is_file():
        nearby = ", ".join(sorted(fmu.name for fmu in path.parent.glob("*.fmu")))
        raise FalsumError(
            f"The FMU {path} does not exist." + (f" Its folder has {nearby}." if nearby else "")
        )
    try:
        with zipfile.ZipFile(path) as archive:
            damaged, names = archive.testzip(), archive.namelist()
    except Exception as error:  # each decompressor has errors of its own
        raise FalsumError(f"The FMU {path} is corrupt: it is not a sound zip archive ({error}).") from None
    if damaged or "modelDescription.xml" not in names:
        fault = f"{damaged} is damaged" if damaged else "it has no modelDescription.xml at its top"
        raise FalsumError(f"The FMU {path} is corrupt: {fault}.")
    try:
        return _parse(path)
    except Exception as error:
        raise FalsumError(
            f"The FMU {path} is corrupt: its modelDescription.xml is unreadable ({error})."
        ) from None


def check_runnable(path: Path, description: Any) -> None:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    if not description.fmiVersion.startswith(("2.", "3.")):
        raise FalsumError(f"{path} is an FMI {description.fmiVersion} FMU. Export it as FMI 2 or 3.")
    built = {name.split("/")[1] for name in names if name.startswith("binaries/") and name.count("/") > 1}
    if built.isdisjoint(here := platforms(description)):
        has = f"was built for {', '.join(sorted(built))}" if built else "has no binaries"
        sources = any(name.startswith("sources/") for name in names)
        cure = (
            f"Compile its sources with `fmpy compile {path.name}`."
            if sources
            else "Export it again for that."
        )
        raise FalsumError(f"The FMU {path} {has}, but this platform is {here[0]}. {cure}")


def _parse(path: Path) -> Any:
    """FMPy rejects the types of binary data and of clocks, and drops the range of an unsigned integer."""
    with zipfile.ZipFile(path) as archive:
        root = ElementTree.fromstring(archive.read("modelDescription.xml"))
    for definition in root.findall("TypeDefinitions/BinaryType"):
        definition.attrib = {"name": definition.attrib["name"]}
    for clock in root.findall("ModelVariables/Clock"):
        clock.attrib.pop("declaredType", None)
    amended = io.BytesIO()
    with zipfile.ZipFile(amended, "w") as archive:
        archive.writestr("modelDescription.xml", ElementTree.tostring(root))
    description = fmpy.read_model_description(amended, validate=False)
    elements = {element.get("name"): element for element in root.findall("ModelVariables/*")}
    for variable in description.modelVariables:
        if variable.type.startswith("UInt") and not variable.alias:
            variable.min, variable.max = map(elements[variable.name].get, ("min", "max"))
    return description


def initial_of(name: str, variables: Mapping[str, Scalar]) -> str:
    """The variable that sets this one's initial value: itself, or an alias.

    In FMI 2, aliases share a reference. OpenModelica gives a state that is also an output a second name.
    """
    scalar = variables[name]
    if scalar.settable:
        return name
    if (twin := variables.get(OUTPUT_ALIAS + name)) and twin.settable:
        return OUTPUT_ALIAS + name
    own = scalar.variable.type, scalar.variable.valueReference, scalar.index
    for other, alias in variables.items():
        if (alias.variable.type, alias.variable.valueReference, alias.index) == own and alias.settable:
            return other if alias.variable.causality not in ("input", "parameter") else name
    return name


def scalars(description: Any) -> dict[str, Scalar]:
    """By name. An alias comes after the variable's own name, and has an equal Scalar."""
    found = {}
    for variable in description.modelVariables:
        if variable.alias or variable.type in ("Binary", "Clock") or variable.causality == "independent":
            continue
        places = itertools.product(*(range(1, size + 1) for size in variable.shape or ()))
        for index, place in enumerate(places):
            suffix = f"[{','.join(map(str, place))}]" if place else ""
            for named in (variable, *variable.aliases):
                found[named.name + suffix] = Scalar(variable, index)
    return found
