"""The answer to a question, in a run folder."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from falsum.errors import FalsumError
from falsum.questions.question import Answer
from falsum.questions.shrinking.shrink import Shrunk
from falsum.runs.counterexamples import FOLDER, read_counterexample, stored_run, write_counterexample
from falsum.runs.folder import TRACES, RunFolder
from falsum.runs.observations import load_trace, save_trace
from falsum.runs.searches import stored_model, summary
from falsum.search.result import Simulation

ANSWER = "analysis.json"


def write_answer(run: RunFolder, answer: Answer, shrunk: Mapping[str, Shrunk]) -> None:
    """`shrunk` stands in for some of its exhibits, by their titles."""
    formula = answer.result.formula
    shutil.rmtree(run.path / FOLDER, ignore_errors=True)  # those of before the run was resumed
    stems = {found: f"{FOLDER}/{number}" for number, found in enumerate(answer.counterexamples, 1)}
    for found, stem in stems.items():
        write_counterexample(run, stem, found, formula)
    exhibits = {}
    for title, original in answer.exhibits.items():
        found = shrunk[title].run if title in shrunk else original
        exhibits[title] = stem = stems.get(found) or f"{FOLDER}/{title.replace(' ', '-')}"
        if found not in stems:
            write_counterexample(run, stem, found, formula)
        save_trace(run, _trace_file(stem), found.trace)
    spent = {"shrink_simulations": sum(one.simulations for one in shrunk.values())}
    spent["confirmations"] = answer.result.confirmations + sum(one.confirmations for one in shrunk.values())
    run.write_json(ANSWER, answer.to_json() | spent | {"exhibits": exhibits})
    run.write_result(summary(answer.result) | answer.figures() | spent | {"answer": answer.sentence})


def load_answer(run: RunFolder) -> tuple[dict[str, Any], dict[str, Simulation]]:
    """What `Answer.to_json` gave, and the exhibits."""
    if not (run.path / ANSWER).exists():
        raise FalsumError(f"{run.path} has no answer yet. To finish it: falsum resume {run.path}")
    answer, model, exhibits = run.read_json(ANSWER), stored_model(run), {}
    for title, stem in answer["exhibits"].items():
        stored = read_counterexample(run.path / f"{stem}.json")
        exhibits[title] = stored_run(model, stored, load_trace(run, _trace_file(stem)))
    return answer, exhibits


def _trace_file(stem: str) -> str:
    return f"{TRACES}/exhibit-{Path(stem).name}.npz"
