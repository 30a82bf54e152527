"""Generates, builds and runs SPIN's verifier in a scratch folder, and reads what it says."""

import math
import re
import shutil
import signal
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from falsum.checking.settings import Preprocessing, Settings
from falsum.checking.spin.source import COPY, Promela
from falsum.errors import FalsumError
from falsum.logic.verdict import Verdict
from falsum.processes import Finished, run_program

_CLAIM = "1"  # in pan.c's table of process types
_SHALLOW_DEPTHS = (20, 200, 2000)  # searched first, for a short trail
_SHALLOW_SECONDS = 0.25  # for each of them: in a wide model, one costs as much as the full search
_FIRST_DEPTH, _DEEPEST = 100_000, 2**31 - 10  # the verifier counts steps in an int
_DEEPER = 50  # the factor from one bound to the next: each search starts afresh
_SMALL_TABLE, _LARGE_TABLE = 18, 23  # log2 of the hash table's first size; to grow it is slow
_ROOM_FOR_LARGE_TABLE = 400  # megabytes, of which it takes 64
_BYTES_A_STEP = 64  # of the verifier's stack, which may take half the memory
_UNOPTIMISED_SECONDS = 4.0  # a longer search pays for the optimiser, and for starting again
_DIVISION_BY_ZERO = (-signal.SIGFPE, 0xC0000094)  # the second is the status on Windows
_VIOLATION = re.compile(r"^pan:\d+: (.*?)(?: \(at depth \d+\))?$", re.MULTILINE)
RUN_TIME_ERRORS = (  # they end a search whatever it looks for
    "invalid array index",
    "block in d_step",
    "ref to uninitialized chan",
    "error to poll rendezvous",
    "event_trace error",
)
_REAL = (
    "assertion violated",
    "acceptance cycle",
    "accept stutter",
    "invalid end state",
    "end state in claim",
    *RUN_TIME_ERRORS,
)
_REMOTE_VARIABLES = "\n#define REM_VARS"  # in pan.h, if one process reads another's variable
ONLY_RUNS_THAT_END = "-E"  # with a claim, where this flag of the verifier has no meaning of its own
_PATCHES = {  # of pan.c
    # With a claim, which is process 0, only its own assertion counts; -A alone would silence that too.
    # Nothing silences an index out of bounds, after which the state is corrupt.
    "if (!a && !noasserts)": (
        'if (!a && (strstr(s, "invalid array index") || !(noasserts || FALSUM_CLAIM && ii)))'
    ),
    # SPIN's weak fairness loses the runs that end. They get a search of their own, which looks for cycles
    # only where the last state repeats (the mark 128), and the fair search leaves them alone.
    "if (a_cycles && (trpt->o_pm&2))\n\t\t\t\tcheckcycles();": (
        "if (a_cycles && (trpt->o_pm&2) && (!noends || (trpt->tau | (trpt+1)->tau) & 128)) checkcycles();"
    ),
    "if (a_cycles && !fairness)": "if (a_cycles && !fairness && !noends)",
    "&&  _n == 0\t\t/* nobody moved */": "&& 0",
}


class NoNextOperator(FalsumError):
    """SPIN was built without X, as Debian's is."""


@dataclass
class Conclusion:
    verdict: Verdict
    reason: str


class Verifier:
    def __init__(
        self, folder: Path, model: Path, settings: Settings, preprocessing: Preprocessing, deadline: float
    ) -> None:
        self.folder, self.model, self.settings, self.deadline = folder, model, settings, deadline
        self.compiler = shutil.which("gcc")
        if not (shutil.which("spin") and self.compiler):
            raise FalsumError(
                "Promela models need SPIN and gcc. Install them with 'apt install spin gcc' on Debian or "
                "Ubuntu, or 'brew install spin' on macOS; see https://spinroot.com."
            )
        self.macros = [f"-D{macro}" for macro in preprocessing.macros]
        self.includes = [f"-I{path.resolve()}" for path in (model.resolve().parent, *preprocessing.folders)]
        self.reducible = True  # by partial-order reduction
        self.merging: list[str] = []
        self.options = {"VECTORSZ": 1024, "NFAIR": 4}
        self.generated = ""  # the text that the verifier's source is for
        self._built: dict[tuple[str, ...], str] = {}

    def run(self, words: Sequence[str], until: float | None = None) -> Finished:
        """Raises TimeoutError, having ended the program."""
        seconds = max((until or self.deadline) - time.monotonic(), 0)
        finished = run_program(words, folder=self.folder, env={"LC_ALL": "C"}, seconds=seconds)
        if finished.timed_out:
            raise TimeoutError
        return finished

    def _refusal(self, output: str) -> FalsumError:
        complaints = output.partition("  the model contains")[0]  # advice on several claims follows
        lines = [line for line in complaints.splitlines() if not line.startswith("ltl ")]
        return FalsumError("\n".join(lines[:8]).replace(COPY, str(self.model)).removeprefix("spin: ")[:2000])

    def preprocess(self, text: str) -> str:
        (self.folder / COPY).write_text(text, encoding="utf-8")
        words = [str(self.compiler), "-std=gnu99", "-E", "-x", "c", *self.macros, *self.includes]
        finished = self.run([*words, COPY, "-o", "preprocessed"])
        if finished.status:
            hint = "\n--include adds a folder to search." * ("No such file" in finished.output)
            raise FalsumError(f"{self._refusal(finished.output)}{hint}")
        return (self.folder / "preprocessed").read_text(encoding="utf-8", errors="replace")

    def generate(self, promela: Promela) -> dict[str, str | None]:
        """The model's claims by name, each with its LTL formula; None for a hand-written never claim."""
        (self.folder / COPY).write_text(promela.text, encoding="utf-8")
        self.generated = ""
        self._built.clear()
        self.merging = [] if promela.is_reducible else ["-o3"]  # which turns statement merging off
        finished = self.run(["spin", *self.merging, "-a", COPY])
        output = finished.output
        if "saw 'X'" in output:
            raise NoNextOperator(f"{self.model}: This build of SPIN has no next operator, X.")
        source = self.folder / "pan.c"
        if finished.status or not source.exists() or re.search(r"^spin: .*Error", output, re.MULTILINE):
            raise self._refusal(output)
        code = source.read_text(encoding="latin-1")
        types = re.findall(r"(\d),?\s*/\* (\S+) \*/", code.partition("int Btypes[] = {")[2].partition("}")[0])
        formulas = dict(re.findall(r"^ltl (\w+): (.*)$", output, re.MULTILINE))
        claims = {name: formulas.get(name) for kind, name in types if kind == _CLAIM}
        if not types or formulas.keys() - claims.keys() or not all(old in code for old in _PATCHES):
            raise FalsumError("Cannot read this SPIN's verifier. Falsum is tested with SPIN 6.5.")
        header = (self.folder / "pan.h").read_text("latin-1")
        self.reducible = promela.is_reducible and _REMOTE_VARIABLES not in header
        # The model's own accept labels must not speak for a claim.
        own = "|".join(str(k) for k, (kind, name) in enumerate(types) if kind != _CLAIM and name != ":np_:")
        code = re.sub(rf"\baccpstate\[(?:{own})\]\[\d+\] = 1;", "", code)
        for old, new in _PATCHES.items():
            code = code.replace(old, new)
        source.write_text(code, encoding="latin-1")
        self.generated = promela.text
        return claims

    def _program(self, with_claim: bool, reduce: bool, optimise: bool) -> str:
        defines = [f"{key}={value}" for key, value in self.options.items()]
        defines += [f"MEMLIM={self.settings.megabytes}", f"FALSUM_CLAIM={int(with_claim)}"]
        defines += [] if with_claim else ["NOCLAIM", "SAFETY"]
        defines += [] if reduce else ["NOREDUCE"]
        flags = ("-O2" if optimise else "-O0", *(f"-D{define}" for define in defines))
        if flags not in self._built:
            name = str(self.folder / f"pan{len(self._built)}.exe")  # Windows needs the suffix
            finished = self.run([str(self.compiler), "-w", *self.includes, *flags, "-o", name, "pan.c"])
            if finished.status:
                raise self._refusal(finished.output)
            self._built[flags] = name
        return self._built[flags]

    def search(
        self, claim: str | None, flags: Sequence[str], reduce: bool, until: float, glance: bool = False
    ) -> Conclusion:
        """Searches again with more room while SPIN asks for it and the budget allows; a `glance` does not."""
        settings, optimise, reduce = self.settings, False, reduce and self.reducible
        deepest = settings.depth or max(settings.megabytes * 2**20 // 2 // _BYTES_A_STEP, 1)
        depths = [depth for depth in (*_SHALLOW_DEPTHS, _FIRST_DEPTH) if depth < deepest] + [deepest]
        while True:
            depth = depths[0]
            shallow = depth in _SHALLOW_DEPTHS and depth < deepest
            if glance and not shallow:
                return Conclusion(Verdict.UNKNOWN, "no violation lies near the start")
            program = self._program(claim is not None, reduce, optimise)
            is_large = (optimise or depth > _FIRST_DEPTH) and settings.megabytes >= _ROOM_FOR_LARGE_TABLE
            command = [
                program,
                "-n",
                f"-w{_LARGE_TABLE if is_large else _SMALL_TABLE}",
                f"-m{min(depth, _DEEPEST)}",
                *flags,
            ]
            if depth < deepest and not shallow:
                command.append("-b")  # stop at the bound, to start again with a larger one
            if claim:
                command += ["-a", "-N", claim]
            patience = _SHALLOW_SECONDS if shallow else math.inf if optimise else _UNOPTIMISED_SECONDS
            try:
                finished = self.run(command, min(until, time.monotonic() + patience))
            except TimeoutError:
                if time.monotonic() >= until:
                    raise
                depths = [d for d in depths if d not in _SHALLOW_DEPTHS or d == deepest]
                optimise = not shallow
                continue
            output = finished.output
            if "VECTORSZ" in output and "too small" in output and self.options["VECTORSZ"] < 2**24:
                self.options["VECTORSZ"] *= 8
            elif "too many processes" in output and "NFAIR" in output and self.options["NFAIR"] < 66:
                self.options["NFAIR"] = 66
            elif reduce and ("NOREDUCE" in output or "partial order reduction invalid" in output):
                reduce = False
            elif depth < deepest and _was_cut(output, depth) and not _violation(finished):
                depths = depths[1:] if shallow else [min(depth * _DEEPER, deepest)]
            else:
                return _judged(finished, settings, depth)


def _violation(finished: Finished) -> str | None:
    found = _VIOLATION.search(finished.output)
    return found[1] if found and found[1].startswith(_REAL) and not finished.status else None


def _was_cut(output: str, depth: int) -> bool:
    """SPIN does not always say so: within two steps of the bound, it may turn back in silence."""
    reached = re.search(r"depth reached (\d+)", output)
    said = "max search depth too small" in output or "depth limit reached" in output
    return said or bool(reached and int(reached[1]) >= depth - 2)


def _judged(finished: Finished, settings: Settings, depth: int) -> Conclusion:
    """Neither the exit status nor the count of errors is the verdict."""
    status, output = finished.status, finished.output
    found = _VIOLATION.search(output)
    if error := _violation(finished):
        return Conclusion(Verdict.VIOLATED, error)
    if "-DMEMLIM bound" in output or "out of memory" in output:
        return Conclusion(Verdict.UNKNOWN, settings.out_of_memory)
    if _was_cut(output, depth):
        return Conclusion(Verdict.UNKNOWN, f"the search was cut at the depth of {depth} steps")
    complete = "Full statespace search" in output and "Search not completed" not in output
    if complete and not status and not found and re.search(r"errors: 0\b", output):
        stored = re.search(r"(\S+) states, stored", output)
        return Conclusion(Verdict.HOLDS, f"a full search of {stored[1] if stored else 'all'} states")
    if status in _DIVISION_BY_ZERO:
        return Conclusion(Verdict.UNKNOWN, "SPIN stopped: the model divides by zero")
    cause = found[1] if found else " ".join(output.split())[:300] or f"it {finished}"
    return Conclusion(Verdict.UNKNOWN, f"SPIN stopped: {cause}")
