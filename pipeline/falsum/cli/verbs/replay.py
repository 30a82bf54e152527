"""Simulate stored counterexamples on today's model, and say whether they still violate.

  falsum replay                                   those of the latest run
  falsum replay runs/20270102-101500-at1-auto-seed-0-3fa9c1 model.gain=0.8
  falsum replay regressions/ --junit replay.xml   a gate for CI

A counterexample's JSON file names its model and formula, so it can be copied out of its run and committed.
Settings: model=NAME, model.OPTION=VALUE, formula=TEXT, workers=N, timeout=SECONDS.

Exit status: 0 when the job finished, 2 for bad input. With --gate or --junit: 1 if any still violates,
or fails the model's own assertion, or else 3 if any could not be judged, as when it stops too early.
"""

import argparse
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from falsum.errors import require_positive, unknown_name
from falsum.logic.verdict import Verdict
from falsum.output_files import Output, output_file
from falsum.workflows.status import gate

if TYPE_CHECKING:
    from falsum.workflows.replay import Replay

SETTINGS = ("model", "formula", "workers", "timeout", "isolate", "gate")
_OUTCOMES = {
    Verdict.VIOLATED: "still violated",
    Verdict.HOLDS: "no longer violated",
    Verdict.UNKNOWN: "could not be judged",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "words",
        nargs="*",
        metavar="RUN|FILE|FOLDER|KEY=VALUE",
        help="counterexamples, and settings to change",
    )
    add("--gate", action="store_true", help="exit with status 1 if any still violates")
    add("--junit", type=Path, metavar="FILE", help="write the outcomes as JUnit XML, and gate")


def run(arguments: argparse.Namespace) -> int:
    overrides = [word for word in arguments.words if "=" in word and not Path(word[:255]).exists()]
    places = [word for word in arguments.words if word not in overrides]
    settings = _settings(overrides)
    gated = settings.pop("gate", False) or arguments.gate or arguments.junit

    from falsum.report.junit import junit
    from falsum.workflows.replay import replay

    if arguments.junit:
        output_file(arguments.junit, Output.JUNIT, "--junit")
    replays = replay(*places or ["latest"], isolate=settings.pop("isolate", None), **settings)
    _print(replays)
    if arguments.junit:
        arguments.junit.write_bytes(junit(replays))
    return gate([one.verdict for one in replays]) if gated else 0


def _settings(overrides: list[str]) -> dict[str, Any]:
    if not overrides:
        return {}
    from falsum.workflows.config.compose import read_changes

    settings = read_changes(overrides)
    for key in settings.keys() - set(SETTINGS):
        raise unknown_name("setting", key, SETTINGS)
    require_positive("workers", settings.get("workers", 1), Integral)
    return settings


def _print(replays: "list[Replay]") -> None:
    from falsum.plurals import counted
    from falsum.report.findings import Finding
    from falsum.report.terminal import print_finding, say
    from falsum.report.wording import shown

    for one in replays:
        margins = {"robustness": one.robustness, "stored": one.stored_robustness}
        facts = {name: shown(margin, 4) for name, margin in margins.items() if margin is not None}
        print_finding(Finding(str(one.path), one.formula, one.verdict, one.sentence, facts))
    counts = {
        outcome: sum(one.verdict is verdict for one in replays) for verdict, outcome in _OUTCOMES.items()
    }
    summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.items() if count)
    say((f"{counted(len(replays), 'counterexample')}: {summary}", "bold"))
