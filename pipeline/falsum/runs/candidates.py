"""What shrinking has simulated, kept in the run folder until it is done."""

from hashlib import sha256

from falsum.inputs.stimulus import Stimulus
from falsum.logic.trace import Trace
from falsum.runs.credentials import conceal
from falsum.runs.folder import TRACES, RunFolder
from falsum.runs.journal import to_json
from falsum.runs.observations import load_trace, save_trace

PREFIX = f"{TRACES}/candidate-"


class Candidates:
    """The `memory` for shrinking the counterexample that `title` names."""

    def __init__(self, run: RunFolder, title: str) -> None:
        self.run, self.title = run, title

    def get(self, stimulus: Stimulus) -> Trace | str | None:
        stem = self._stem(stimulus)
        if (failure := self.run.path / f"{stem}.txt").exists():
            return failure.read_text(encoding="utf-8")
        return load_trace(self.run, f"{stem}.npz")

    def __setitem__(self, stimulus: Stimulus, outcome: Trace | str) -> None:
        if isinstance(outcome, str):
            self.run.write(f"{self._stem(stimulus)}.txt", conceal(outcome))
        else:
            save_trace(self.run, f"{self._stem(stimulus)}.npz", outcome)

    def _stem(self, stimulus: Stimulus) -> str:
        return PREFIX + sha256(to_json([self.title, stimulus.to_json()]).encode()).hexdigest()[:24]


def forget_candidates(run: RunFolder) -> None:
    for file in run.path.glob(f"{PREFIX}*"):
        file.unlink()
