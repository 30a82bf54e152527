"""Reads both forms of AIGER 1.9, binary and ASCII."""

import codecs
import re
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

from falsum.checking.frontends.aiger.graph import Graph, Latch
from falsum.errors import FalsumError

MAX_BYTES = 200_000_000
MAX_SIGNALS = 200_000  # inputs and latches together
MAX_ANDS = 2_000_000  # so that the circuit, with two nodes a signal, stays within its own limit
MAX_LISTED = 100_000  # outputs, properties, constraints and the literals of justice, together
_MAX_DIGITS = 10  # of a literal, which has 32 bits
_SYMBOL = re.compile(rb"([ilobcjf])(\d{1,10})[ \t]+(.*)")


def read_graph(path: Path) -> Graph:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise FalsumError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise FalsumError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes.")
    return _Reader(data.removeprefix(codecs.BOM_UTF8), str(path)).graph()


class _Reader:
    def __init__(self, data: bytes, name: str) -> None:
        self.data, self.file, self.name = data, BytesIO(data), name
        self.line = 0
        self.largest = 0  # of the literals that the header allows

    def error(self, message: str, line: int | None = None) -> FalsumError:
        return FalsumError(f"{self.name}:{line or self.line}: {message}")

    def graph(self) -> Graph:
        binary, (inputs, latches, outputs, gates, bad, constraints, justice, fairness) = self._header()
        self.first_uses: dict[int, int] = {}  # the line on which each variable is first read
        if binary:  # which leaves out the literals that the order implies
            defined = [2 * variable for variable in range(1, inputs + latches + 1)]
            graph = Graph(
                inputs, [self._latch(own, self._literals("a latch", 1, 2)) for own in defined[inputs:]], []
            )
        else:
            self.lines: dict[int, int] = {}  # on which each variable is defined
            defined = [self._define(*self._literals("an input", 1)) for _ in range(inputs)]
            graph = Graph(inputs, [], [])
            for _ in range(latches):
                own, *rest = self._literals("a latch", 2, 3)
                defined.append(self._define(own))
                graph.latches.append(self._latch(own, rest))
        graph.outputs = self._listed("an output", outputs)
        graph.bad = self._listed("a bad state", bad)
        graph.constraints = self._listed("a constraint", constraints)
        sizes = [self._numbers("the size of a justice property", 1, 1)[0] for _ in range(justice)]
        self._require_at_most(MAX_LISTED, sum(sizes), "literals in justice properties")
        graph.justice = [self._listed("a literal of a justice property", size) for size in sizes]
        graph.fairness = self._listed("a fairness constraint", fairness)
        if binary:
            graph.gates = self._binary_gates(graph.first_gate, gates)
        else:
            _renumber(graph, self._ascii_gates(graph, defined, gates))
        counts = (inputs, latches, outputs, bad, constraints, justice, fairness)
        graph.symbols = self._symbols(dict(zip("ilobcjf", counts, strict=True)))
        return graph

    def _words(self, expected: str) -> list[bytes]:
        for text in self.file:
            self.line += 1
            if words := text.split():
                return words
        raise self.error(f"The file ends where {expected} should follow.", self.line + 1)

    def _numbers(self, expected: str, least: int, most: int, words: list[bytes] | None = None) -> list[int]:
        words = self._words(expected) if words is None else words
        if not least <= len(words) <= most or not all(w.isdigit() and len(w) <= _MAX_DIGITS for w in words):
            count = (
                f"{least} to {most} numbers"
                if least < most
                else f"{most} numbers"
                if most > 1
                else "a number"
            )
            raise self.error(f"Expected {expected}, which is {count}, but found {_quoted(b' '.join(words))}.")
        return [*map(int, words)]

    def _literals(self, expected: str, least: int, most: int | None = None) -> list[int]:
        literals = self._numbers(expected, least, most or least)
        for literal in literals:
            if literal > self.largest:
                raise self.error(f"The header allows literals up to {self.largest}, not {literal}.")
            self.first_uses.setdefault(literal >> 1, self.line)
        return literals

    def _listed(self, expected: str, count: int) -> list[int]:
        return [self._literals(expected, 1)[0] for _ in range(count)]

    def _require_at_most(self, limit: int, count: int, things: str) -> None:
        if count > limit:
            raise self.error(f"The circuit has {count:,} {things}; the limit is {limit:,}.")

    def _header(self) -> tuple[bool, list[int]]:
        form, *words = self._words("the header")
        if form not in (b"aig", b"aag"):
            raise self.error(f"An AIGER file starts with 'aig' or 'aag', not with {_quoted(form)}.")
        variables, *counts = self._numbers("the header's M I L O A, perhaps with B C J F", 5, 9, words)
        inputs, latches, outputs, gates, *others = counts
        self._require_at_most(MAX_SIGNALS, inputs + latches, "inputs and latches")
        self._require_at_most(MAX_ANDS, gates, "AND gates")
        self._require_at_most(MAX_LISTED, outputs + sum(others), "outputs, properties and constraints")
        used = inputs + latches + gates
        if variables < used or (form == b"aig" and variables != used):
            raise self.error(f"The header has M = {variables}, but I + L + A = {used}.")
        self.largest = 2 * variables + 1
        return form == b"aig", counts + [0] * (8 - len(counts))

    def _latch(self, own: int, fields: list[int]) -> Latch:
        reset = fields[1] if fields[1:] else 0
        if reset not in (0, 1, own):
            raise self.error(f"A latch resets to 0, to 1 or to its own literal {own}, not to {reset}.")
        return Latch(fields[0], None if reset == own else bool(reset))

    def _define(self, literal: int) -> int:
        if literal & 1 or not literal:
            raise self.error(f"An input, latch or gate needs an even literal of 2 or more, not {literal}.")
        if self.lines.setdefault(literal >> 1, self.line) != self.line:
            raise self.error(f"The literal {literal} is already defined on line {self.lines[literal >> 1]}.")
        return literal

    def _ascii_gates(self, graph: Graph, signals: list[int], count: int) -> Callable[[int], int]:
        """Adds the gates, each after its operands. Gives the graph's literal for each of the file's."""
        operands = {}
        for _ in range(count):
            own, a, b = self._literals("an AND gate", 3)
            operands[self._define(own) >> 1] = a, b
        for variable, line in self.first_uses.items():
            if variable and variable not in self.lines:
                raise self.error(f"The literal {2 * variable} is no input, latch or gate.", line)
        numbers = {literal >> 1: number for number, literal in enumerate([0, *signals])}

        def renumbered(literal: int) -> int:
            return 2 * numbers[literal >> 1] + (literal & 1)

        entered: set[int] = set()
        waiting = list(reversed(operands))
        while waiting:
            variable = waiting.pop()
            if variable in numbers:
                continue
            a, b = operands[variable]
            if a >> 1 in numbers and b >> 1 in numbers:
                graph.gates.append((renumbered(a), renumbered(b)))
                numbers[variable] = len(numbers)
            elif variable in entered:
                raise self.error(f"The gate {2 * variable} depends on itself.", self.lines[variable])
            else:
                entered.add(variable)
                waiting += variable, a >> 1, b >> 1
        return renumbered

    def _binary_gates(self, first: int, count: int) -> list[tuple[int, int]]:
        """A gate is two differences, from its own literal downward, each in groups of seven bits."""
        data, start = self.data, self.file.tell()
        position = start

        def below(literal: int) -> int:
            nonlocal position
            shift = 0
            while (byte := data[position]) & 128 and literal >= 0 and shift < 32:
                literal -= (byte & 127) << shift
                position, shift = position + 1, shift + 7
            position += 1
            return literal - (byte << shift)

        gates: list[tuple[int, int]] = []
        for own in range(2 * first, 2 * (first + count), 2):
            try:
                gates.append((a := below(own), b := below(a)))
            except IndexError:
                raise FalsumError(
                    f"{self.name}: The file ends in AND gate {len(gates) + 1} of {count}."
                ) from None
            if a == own or b < 0:
                raise FalsumError(
                    f"{self.name}, byte {position}: The gate {own} reads no earlier literal. "
                    "Was the file copied as text?"
                )
        self.file.seek(position)
        self.line += data.count(b"\n", start, position)
        return gates

    def _symbols(self, counts: dict[str, int]) -> dict[str, str]:
        symbols: dict[str, str] = {}
        for raw in self.file:
            self.line += 1
            if found := _SYMBOL.fullmatch(text := raw.strip()):
                kind, index = found[1].decode(), int(found[2])
                if index >= counts[kind] or f"{kind}{index}" in symbols:
                    fault = "the header has no" if index >= counts[kind] else "this is the second for"
                    raise self.error(f"A symbol needs a position of its own, but {fault} {kind}{index}.")
                symbols[f"{kind}{index}"] = found[3].decode(errors="backslashreplace")
            elif text.startswith(b"c"):  # the rest is a comment
                break
            elif text and not re.fullmatch(rb"[ilobjf]\d+", text):  # which is a symbol without a name
                raise self.error(
                    f"Expected a symbol such as 'i0 reset', or 'c' and a comment, but found {_quoted(text)}. "
                    "Are the header's counts right?"
                )
        return symbols


def _renumber(graph: Graph, renumbered: Callable[[int], int]) -> None:
    graph.latches = [Latch(renumbered(latch.next), latch.reset) for latch in graph.latches]
    for literals in (graph.outputs, graph.bad, graph.constraints, graph.fairness, *graph.justice):
        literals[:] = map(renumbered, literals)


def _quoted(text: bytes) -> str:
    return repr(text[:40]).removeprefix("b")
