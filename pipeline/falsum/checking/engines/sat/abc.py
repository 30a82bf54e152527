"""IC3 by the program ABC, which the package pyosys installs. Its answers are only taken as hints to check."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from falsum.checking.engines.progress import Progress
from falsum.checking.engines.sat.latches import Latches
from falsum.checking.engines.sat.problem import Safety
from falsum.checking.engines.sat.proof import confirmed
from falsum.checking.settings import abc_program
from falsum.checking.system import Answer
from falsum.processes import scratch_folder
from falsum.processes.tree import Tree

NAME = "ABC"
_TURN = 0.05  # seconds for which the program runs before other engines may
# -s -f: the SAT solver and ordering of rIC3. The invariant comes from inv_get, since with -d these options
# make the program abort on a counterexample. After a counterexample, inv_get fails and ends the script.
_SCRIPT = "read_aiger problem.aig; pdr -s -f -F {frames}; write_cex -a run.txt; inv_get; write_pla cubes.pla"
_NO_BOUND = 10**9


def by_abc(problem: Safety, progress: Progress) -> Iterator[Answer | None]:
    latches = Latches(problem)
    with scratch_folder() as name:
        folder = Path(name)
        (folder / "problem.aig").write_bytes(latches.aiger())
        frames = _NO_BOUND if progress.depth is None else progress.depth + 1
        said = yield from _run(_SCRIPT.format(frames=frames), folder, progress)
        if "was asserted" in said:
            steps = (folder / "run.txt").read_text().split("#")[0].splitlines()[1:]
            stimuli = [[digit == "1" for digit in step] for step in steps]
            yield problem.reached(NAME, list(latches.run(stimuli)))
        elif "Property proved" in said or "All outputs solved" in said:  # the second if `bad` is constant
            cubes = _cubes(folder / "cubes.pla")
            how = f"an inductive invariant of {len(cubes)} clauses"
            yield (yield from confirmed(problem, latches.invariant(cubes), NAME, how, progress))
        elif progress.depth is not None and "UNDECIDED" in said:
            yield Answer(
                problem.goal.key, None, NAME, f"no invariant within the bound of {progress.depth} frames"
            )
        else:
            yield Answer(problem.goal.key, None, NAME, f"it failed: {said.strip()[-200:]}")


def _run(script: str, folder: Path, progress: Progress) -> Generator[None, None, str]:
    """What the program printed. It stands still whenever this generator does."""
    with open(folder / "log.txt", "wb") as log:
        tree = Tree([str(abc_program()), "-s", "-q", script], cwd=folder, stdout=log, stderr=log)
    counted = 0.0
    try:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(tree.root.pid)
            while not tree.ends_within(_TURN):
                process.suspend()
                used = sum(process.cpu_times()[:2])
                progress.lent, counted = progress.lent + used - counted, used
                yield
                process.resume()
    finally:
        tree.kill()
        progress.lent -= counted
    return (folder / "log.txt").read_text(errors="replace")


def _cubes(path: Path) -> list[list[tuple[int, bool]]]:
    """A PLA file names its columns as in `.ilb pi0 pi7`, and has a row such as `1- 1` for each cube."""
    rows = [line.split() for line in path.read_text().splitlines()] if path.exists() else []
    if [".ob", "inv"] not in rows:  # with no cubes to write, the program writes nothing or the problem
        return []
    latches = [int(name.removeprefix("pi")) for row in rows if row[:1] == [".ilb"] for name in row[1:]]
    return [
        [(latch, digit == "1") for latch, digit in zip(latches, row[0], strict=True) if digit != "-"]
        for row in rows
        if len(row) == 2 and row[0][0] in "01-"
    ]
