"""Any executable that reads its inputs from files or arguments, and writes its outputs to a file."""

import csv
import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from falsum.errors import FalsumError, SimulationError
from falsum.processes import Finished, run_program, scratch_folder
from falsum.systems.execution import time_limit, timed_out
from falsum.systems.model import Model
from falsum.systems.results import Results, read_results
from falsum.systems.templates import Template, cell, plain_time

STDOUT = "-"
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_SHELL_SYNTAX = {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1"}
_BATCH_FILES = (".bat", ".cmd")
_BATCH_SYNTAX = re.compile(r'[&|<>^%!"\r\n]')
_TOLD_BYTES = 2000  # of what a failing program printed last


def build(
    command: str | Sequence[Any],
    *,
    horizon: float,
    step: float,
    input_file: str = "input.csv",
    output_file: str = "output.csv",
    files: Sequence[str] = (),
    templates: Sequence[str] = (),
    env: Mapping[str, Any] | None = None,
    decimal: str | None = None,
    **options: Any,
) -> Model:
    """`command` runs without a shell, in a new folder that holds `input_file` and copies of `files`.

    In its arguments `{input}` and `{output}` stand for the two files, `{here}` for the present working
    directory, and `{NAME}` for the value of a parameter or of `seed`. An `output_file` of `-` is what
    the program prints. `templates` are copied too, with values in place of each `{{ NAME }}`.
    """
    try:
        words = split_words(command) if isinstance(command, str) else [str(word) for word in command]
    except (TypeError, ValueError) as error:
        raise FalsumError(
            f"'command' must be a list of words or one line, not {command!r}: {error}."
        ) from None
    if not words:
        raise FalsumError("'command' is empty.")
    for word in _SHELL_SYNTAX.intersection(words):
        raise FalsumError(
            f"'command' runs without a shell, so '{word}' means nothing. Put the line in a script."
        )
    for name in input_file, output_file:
        if PurePath(name).anchor or ".." in PurePath(name).parts:
            raise FalsumError(
                f"'{name}' must lie in the simulation's own folder, or simulations would share it."
            )
    copied, filled = _paths(files), [Template.read(path) for path in _paths(templates)]
    for path in copied:
        if not path.exists():
            raise FalsumError(f"'files' names {path}, which does not exist.")
    written = [input_file, *(template.name for template in filled)]
    if len({*written, output_file}) <= len(written):
        raise FalsumError("The templates, 'input_file' and 'output_file' must all differ in their names.")
    local = set(map(PurePath, [*written, output_file, *(path.name for path in copied)]))
    words = [word.replace("{here}", os.getcwd()) for word in words]
    # A script or a data file is named from here, but the program runs elsewhere.
    arguments = [
        os.path.abspath(w) if PurePath(w) not in local and os.path.isfile(w) else w for w in words[1:]
    ]
    program = Program(
        [_executable(words[0]), *arguments],
        input_file,
        output_file,
        copied,
        filled,
        {name: str(value) for name, value in (env or {}).items()},
    )
    seeded = any("{seed}" in word for word in words) or any("seed" in template.names for template in filled)
    if seeded and "seed" not in options.get("parameters", ()):
        options.setdefault("stochastic", True)
    model = Model(program, horizon=horizon, step=step, name=Path(words[0]).name, **options)
    for template in filled:
        template.check([*model.inputs, "time"], [*model.parameters, *["seed"] * model.stochastic])
    reading: dict[str, Any] = {"time_unit": model.time_unit, "decimal": decimal, "held": model.held}
    program.read = partial(read_results, wanted=list(model.outputs), **reading)
    return model


def _paths(names: Sequence[str]) -> list[Path]:
    return [
        Path(str(name)).expanduser().absolute() for name in ([names] if isinstance(names, str) else names)
    ]


def split_words(line: str, windows: bool = os.name == "nt") -> list[str]:
    """As a shell would. On Windows a backslash separates folders, and escapes nothing."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if windows:
        lexer.escape = ""
    return list(lexer)


def _executable(word: str) -> str:
    word = os.path.expanduser(word)
    if found := shutil.which(word) or shutil.which(os.path.join(".", word)):
        return os.path.abspath(found)
    if os.path.isfile(word):
        remedy = "" if os.name == "nt" else ", or run `chmod +x` on it"
        raise FalsumError(f"'{word}' is not executable. Name its interpreter first{remedy}.")
    where = (
        f"at {os.path.abspath(word)}" if os.path.dirname(word) else "on the PATH or in the working directory"
    )
    raise FalsumError(f"The executable '{word}' was not found {where}.")


@dataclass
class Program:
    words: list[str]
    input_file: str
    output_file: str
    files: list[Path]
    templates: list[Template]
    env: dict[str, str]
    read: Callable[..., Results] = read_results
    keeps_time_limit = True

    def __call__(self, t: np.ndarray, /, **values: Any) -> dict[str, np.ndarray]:
        with scratch_folder() as name:
            folder = Path(name)
            for path in self.files:
                (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / path.name)
            output = folder / ("standard output" if self.output_file == STDOUT else self.output_file)
            for path in folder / self.input_file, output:
                path.parent.mkdir(parents=True, exist_ok=True)
            if output.is_dir():  # a result that came with `files` must not pass for this one's
                shutil.rmtree(output)
            output.unlink(missing_ok=True)
            for template in self.templates:
                (folder / template.name).write_bytes(template.filled(t, values))
            _write_inputs(folder / self.input_file, t, values)
            finished = self._run(folder, output, values)
            told = f"\n{finished.output}".rstrip()
            if finished.status or finished.timed_out:
                outputs = None
                with suppress(SimulationError, OSError, ValueError):  # why it stopped says more
                    outputs = _outputs(self.read(output, crashed=True), t, values, whole=False)
                raise SimulationError(self._why_stopped(finished) + told, outputs)
            if not output.exists():
                left = ", ".join(sorted(path.name for path in folder.iterdir()))
                raise SimulationError(
                    f"The program wrote no {self.output_file}; its folder holds {left}.{told}"
                )
            results = self.read(output)
        if results.stopped:
            raise SimulationError(results.stopped + told, _outputs(results, t, values, whole=False))
        return _outputs(results, t, values, whole=True)

    def _run(self, folder: Path, output: Path, values: Mapping[str, Any]) -> Finished:
        fills = {name: cell(value) for name, value in values.items() if not isinstance(value, np.ndarray)}
        fills |= {"input": self.input_file, "output": self.output_file}
        words = [_PLACEHOLDER.sub(lambda m: str(fills.get(m[1], m[0])), word) for word in self.words]
        if Path(words[0]).suffix.lower() in _BATCH_FILES:
            _refuse_batch_syntax(self.words, fills)
        with output.open("wb") if self.output_file == STDOUT else nullcontext() as printed:
            try:
                return run_program(
                    words,
                    folder=folder,
                    env=self.env | {"PWD": str(folder)},
                    seconds=time_limit.get(),
                    stdout=printed,
                    last_bytes=_TOLD_BYTES,
                )
            except OSError as error:
                raise FalsumError(f"The executable {words[0]} cannot be started: {error.strerror}.") from None

    def _why_stopped(self, finished: Finished) -> str:
        if finished.timed_out:
            return timed_out(time_limit.get())
        return f"{Path(self.words[0]).name} {finished}."


def _refuse_batch_syntax(words: Sequence[str], fills: Mapping[str, Any]) -> None:
    """Windows runs a batch file through cmd.exe, for which no quoting keeps a value as text."""
    for name in _PLACEHOLDER.findall(" ".join(words)):
        if _BATCH_SYNTAX.search(str(fills.get(name, ""))):
            raise FalsumError(
                f"A batch file would take the value {fills[name]!r} of '{name}' for commands. "
                "Read it from the input file."
            )


def _outputs(results: Results, t: np.ndarray, inputs: Container[str], whole: bool) -> dict[str, np.ndarray]:
    """Rows without stamps are the samples in turn. In a `whole` file, a lone one holds throughout."""
    # An echo of an input, perhaps rounded, must not take the place of the input.
    signals = {name: signal for name, signal in results.signals.items() if name not in inputs}
    if results.time is None and whole:
        return {name: np.full(t.shape, s.item()) if s.size == 1 else s for name, s in signals.items()}
    rows = max((signal.size for signal in signals.values()), default=0)
    time = t[:rows] if results.time is None else results.time
    return {"time": time} | {name: np.broadcast_to(signal, time.shape) for name, signal in signals.items()}


def _write_inputs(path: Path, time: np.ndarray, values: Mapping[str, Any]) -> None:
    """Numbers are written with every digit, so the program gets exactly what was asked for."""
    columns = {"time": plain_time(time), **values}
    with path.open("w", newline="", encoding="utf-8") as file:
        if path.suffix.lower() == ".json":
            file.write(json.dumps({name: np.asarray(value).tolist() for name, value in columns.items()}))
        else:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(columns)
            writer.writerows(
                zip(*(cell(np.broadcast_to(v, time.shape)) for v in columns.values()), strict=True)
            )
