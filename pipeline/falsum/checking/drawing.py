"""Graphviz drawings of a small model: its state graph, and its BDDs."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from falsum.checking.boolean import BooleanSystem
from falsum.checking.engines.bdd.engine import BddEngine, library_named
from falsum.checking.engines.bdd.libraries import Bdd
from falsum.checking.engines.bdd.relation import State, conjunction
from falsum.checking.engines.progress import GiveUp, Progress
from falsum.checking.frontends.smv.compiler import compile_model, values_in
from falsum.checking.frontends.smv.model import FlatModel, value_text
from falsum.checking.frontends.smv.reader import Source
from falsum.checking.frontends.smv.syntax import deep_recursion
from falsum.checking.settings import MEGABYTES, Preprocessing, bdd_library
from falsum.errors import FalsumError, unknown_name
from falsum.output_files import DRAWING_MARK
from falsum.processes import run_program, scratch_folder

MAX_BITS, MAX_NODES = 32, 500

File = str | os.PathLike[str]


def draw_states(
    model: File | BooleanSystem, path: File | None = None, preprocessing: Preprocessing | None = None
) -> str:
    """The reachable states of `model` and their steps, as DOT text. Initial states have a double border.

    `path` gets the text if it ends in .dot, and otherwise Graphviz's picture: .svg, .png or .pdf.
    `preprocessing` holds the macros and folders that `check` takes as `define` and `include`.
    """
    flat, engine = _explored(model, preprocessing)
    library, relation = engine.library, engine.rings.relation
    if library.count(engine.reachable, len(engine.system.state_bits)) > MAX_NODES:
        raise _too_large()

    def each(states: Bdd) -> Iterator[State]:
        while states != library.false:
            yield (state := relation.pick(states))
            states &= ~state.cube

    numbers = {state.cube: number for number, state in enumerate(each(engine.reachable))}
    lines = ["node [shape=box, style=rounded]"]
    for number, state in enumerate(each(engine.reachable)):
        values = values_in(flat, engine.system.registers, state.values)
        label = _quoted("\n".join(f"{name} = {value_text(value)}" for name, value in values.items()))
        initial = state.cube & engine.rings.layers[0] != library.false
        lines.append(f"s{number} [label={label}, peripheries={1 + initial}]")
        lines += [f"s{number} -> s{numbers[successor.cube]}" for successor in each(relation.post(state.cube))]
    return _written(lines, path)


def draw_bdd(
    model: File | BooleanSystem,
    which: str = "reachable",
    path: File | None = None,
    preprocessing: Preprocessing | None = None,
) -> str:
    """A decision diagram of `model`, as DOT text. Dashed edges mean false.

    `which` is "initial" or "reachable" for those states, or "transitions". `path` and `preprocessing` are as
    for `draw_states`.
    """
    if which not in (choices := ("initial", "reachable", "transitions")):
        raise unknown_name("BDD", which, choices)
    _, engine = _explored(model, preprocessing)
    library, rings = engine.library, engine.rings
    root = (rings.layers[0], engine.reachable, conjunction(library, rings.relation.clusters))[
        choices.index(which)
    ]
    nodes = library.nodes(root)
    if len(nodes) > MAX_NODES:
        raise _too_large()
    names = {
        bit + primed: register.name + "'" * primed + f" bit {position}" * (len(register.bits) > 1)
        for register in engine.system.registers
        for position, bit in enumerate(register.bits)
        for primed in (0, 1)
    }
    numbers = {node: number for number, node in enumerate([library.false, library.true, *nodes])}
    lines = [f'n{value} [label="{value}", shape=box]' for value in ((0, 1) if nodes else (numbers[root],))]
    for node, (variable, low, high) in nodes.items():
        this = f"n{numbers[node]}"
        lines += [
            f"{this} [label={_quoted(names[variable])}]",
            f"{this} -> n{numbers[low]} [style=dashed]",
            f"{this} -> n{numbers[high]}",
        ]
    return _written(lines, path)


def _too_large() -> FalsumError:
    return FalsumError(f"Too large to draw: the limits are {MAX_BITS} bits, and {MAX_NODES} states or nodes.")


def _explored(
    model: File | BooleanSystem, preprocessing: Preprocessing | None
) -> tuple[FlatModel, BddEngine]:
    flat = Source.of(model, (), preprocessing).flat_model()
    with deep_recursion():
        system, _ = compile_model(flat, float("inf"))
    if len(system.state_bits) + len(system.input_bits) > MAX_BITS:
        raise _too_large()
    engine = BddEngine(system, [], library_named(bdd_library(None)), MEGABYTES, Progress(depth=MAX_NODES))
    try:
        engine.rings.closure()
    except GiveUp:
        raise _too_large() from None
    return flat, engine


def _quoted(label: str) -> str:
    return '"' + label.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _written(lines: list[str], path: File | None) -> str:
    text = "digraph {\n" + "".join(f"  {line};\n" for line in lines) + f"}}\n// {DRAWING_MARK}\n"
    if path is None:
        return text
    suffix = Path(path).suffix.lower()
    if suffix in (".dot", ".gv"):
        Path(path).write_text(text, encoding="utf-8")
    elif suffix not in (".svg", ".png", ".pdf"):
        raise FalsumError(f"A drawing is a .dot, .svg, .png or .pdf file, not '{path}'.")
    elif not shutil.which("dot"):
        raise FalsumError(f"A {suffix} file needs Graphviz ('apt install graphviz'). A .dot file does not.")
    else:
        with scratch_folder() as folder:
            (source := Path(folder, "drawing.dot")).write_text(text, encoding="utf-8")
            finished = run_program(["dot", f"-T{suffix[1:]}", "-O", str(source)])
            if finished.status:
                raise FalsumError(f"Graphviz {finished}: {finished.output}")
            picture = source.with_name(source.name + suffix).read_bytes()
        Path(path).write_bytes(picture + f"<!-- {DRAWING_MARK} -->\n".encode())
    return text
