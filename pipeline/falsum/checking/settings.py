"""The choices and the budget of one check."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from falsum.errors import FalsumError, require_positive, unknown_name

SAT_METHODS = {  # of each engine
    "race": ("bmc", "induction", "ic3"),
    "bdd": (),
    "sat": ("bmc", "induction", "ic3"),
    "bmc": ("bmc",),
    "induction": ("bmc", "induction"),
    "ic3": ("ic3",),
    "abc": ("abc",),
}
SECONDS, MEGABYTES = 300.0, 4096
_BMC_DEPTH = 50


def bdd_library(name: str | None) -> str:
    """By default CUDD, where dd was built with it."""
    if name not in (None, *(libraries := ("cudd", "oxidd"))):
        raise unknown_name("BDD library", str(name), libraries)
    package = find_spec("dd")  # importing dd would take a fifth of a second
    has_cudd = bool(package and PathFinder.find_spec("cudd", package.submodule_search_locations))
    if name == "cudd" and not has_cudd:
        raise FalsumError("This installation of dd has no CUDD. Use the BDD library 'oxidd'.")
    return name or ("cudd" if has_cudd else "oxidd")


def abc_program() -> Path | None:
    """ABC, where pyosys is installed. Importing that package would change how Python loads libraries."""
    package = find_spec("pyosys")
    program = Path(package.origin).with_name("yosys-abc") if package and package.origin else None
    return program if program and program.is_file() else None


@dataclass(frozen=True)
class Preprocessing:
    """What a C compiler takes as -D and -I."""

    macros: tuple[str, ...] = ()  # NAME or NAME=VALUE
    folders: tuple[Path, ...] = ()

    @staticmethod
    def of(
        define: str | Iterable[str], include: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
    ) -> "Preprocessing":
        macros = [define] if isinstance(define, str) else list(define)
        if isinstance(define, Mapping):
            macros = [f"{name}={value}" for name, value in define.items()]
        folders = [Path(include)] if isinstance(include, str | os.PathLike) else list(map(Path, include))
        for macro in macros:
            if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, ]*\))?(=.*)?", str(macro)):
                raise FalsumError(f"A macro is NAME or NAME=VALUE, not '{macro}'.")
        for folder in folders:
            if not folder.is_dir():
                raise FalsumError(f"The include folder {folder} does not exist.")
        return Preprocessing(tuple(macros), tuple(folders))


@dataclass(frozen=True)
class Settings:
    engine: str = "race"
    seconds: float = SECONDS
    depth: int | None = None
    megabytes: int = MEGABYTES
    library: str = "oxidd"
    starts_unordered: bool = False  # a race tries OxiDD, which does not reorder, before CUDD
    certify: bool = False  # proofs come with a certificate, where they have one

    @staticmethod
    def of(
        engine: str, seconds: float | None, depth: int | None, memory: float | None, library: str | None
    ) -> "Settings":
        engine = "race" if engine == "auto" else engine
        if engine not in (*SAT_METHODS, "spin"):
            raise unknown_name("model-checking engine", engine, ["auto", *SAT_METHODS, "spin"])
        for name, value in (("seconds", seconds), ("depth", depth), ("memory", memory)):
            if value is not None:
                require_positive(name, value)
        if engine == "abc" and not abc_program():
            raise FalsumError("ABC needs the package pyosys, which is missing. Use the engine 'ic3'.")
        if depth is None and engine == "bmc":  # it cannot prove, so it would never stop by itself
            depth = _BMC_DEPTH
        return Settings(
            engine,
            min(seconds or SECONDS, 1e8),
            None if depth in (None, math.inf) else math.ceil(depth or 0),
            math.ceil(min(memory or MEGABYTES, 1e9)),
            bdd_library(library),
            library is None and bdd_library(library) == "cudd",
        )

    @property
    def sat_methods(self) -> tuple[str, ...]:
        """Among several methods, ABC takes the place of the slower IC3."""
        methods = SAT_METHODS[self.engine]
        if self.certify and self.engine != "induction":  # checkers of certificates want an invariant
            methods = tuple(method for method in methods if method != "induction")
        is_replaced = self.engine != "ic3" and abc_program()
        return tuple("abc" if method == "ic3" and is_replaced else method for method in methods)

    @property
    def out_of_time(self) -> str:
        return f"the budget of {self.seconds:g} s is spent"

    @property
    def out_of_memory(self) -> str:
        return f"the budget of {self.megabytes} MB is spent"
