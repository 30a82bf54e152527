"""Prove or refute the properties of a finite-state model, in SMV, AIGER or Promela.

  falsum check mutex.smv
  falsum check mutex.smv -p 'AG (a.state = waiting -> AF a.state = critical)' --report mutex.html
  falsum check design.aig
  falsum check mutex.pml --fair --seconds 60

SMV files are NuSMV's, unchanged. Promela needs SPIN and gcc. To record and sweep checks,
run them as experiments: falsum model=mutex.smv strategy=bdd
Exit status: 0 if every property holds, 1 for a violation, 2 for a bad model, and 3 if
one is unknown, if its condition can never be met or is left open by --vacuity full, or
if there is none.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from falsum.shell import command_line
from falsum.workflows.status import check_gate

if TYPE_CHECKING:
    from falsum.checking.result import CheckResult, PropertyResult

_OPTIONS = (
    "define",
    "include",
    "fair",
    "states",
    "vacuity",
    "evidence",
    "engine",
    "library",
    "seconds",
    "memory",
    "depth",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="a .smv, .aig, .aag or .pml file")
    add("-p", "--property", metavar="TEXT", action="append", default=[], help="check this property too")
    add("-D", "--define", metavar="NAME[=VALUE]", action="append", default=[], help="define a macro")
    add("-I", "--include", metavar="FOLDER", action="append", default=[], help="look there for #include")
    add("--states", action="store_true", help="count the reachable states, and find the diameter")
    add("--vacuity", default="quick", help="look for parts that do not matter: quick, full or off")
    add("--evidence", metavar="FOLDER", type=Path, help="write files by which other tools can check proofs")
    add("--fair", action="store_true", help="Promela: assume weak process fairness")
    add("--report", metavar="PATH", type=Path, help="write an HTML page")
    add("--json", action="store_true", help="print the results as JSON")
    add = parser.add_argument_group("budget; what is open at its end is unknown").add_argument
    add("--seconds", type=float, help="default: 300")
    add("--memory", type=float, metavar="MB", help="default: 4096")
    add("--depth", type=int, metavar="STEPS", help="the longest path to explore")
    add = parser.add_argument_group("engines").add_argument
    add("--engine", default="auto", help="auto (races bdd against sat), bdd, sat, bmc, induction, ic3, abc")
    add("--library", help="for BDDs: cudd or oxidd")
    add = parser.add_argument_group("drawings of a small SMV model, as .dot, .svg, .png or .pdf").add_argument
    add("--draw-states", metavar="PATH", type=Path, help="the state graph")
    add("--draw-bdd", metavar="PATH", type=Path, help="the BDD of the reachable states")


def run(arguments: argparse.Namespace) -> int:
    from falsum.workflows.check import check_file

    result = check_file(
        arguments.model,
        arguments.property,
        report=arguments.report,
        command=_command(arguments),
        on_violation=_announce,
        draw_states=arguments.draw_states,
        draw_bdd=arguments.draw_bdd,
        **{name: getattr(arguments, name) for name in _OPTIONS},
    )
    if arguments.json:
        from falsum.runs.checks import summary

        print(json.dumps(summary(result), indent=2))
    else:
        show(result, arguments.states)
        if arguments.report:
            print(f"Report: {arguments.report}")
    return check_gate(result)


def _announce(result: "PropertyResult") -> None:
    print(f"{result.name} is violated. Searching on for the other properties.", file=sys.stderr, flush=True)


def _command(arguments: argparse.Namespace) -> str:
    """The command that gives the same page."""
    words = ["falsum", "check", arguments.model]
    for name in ("property", *_OPTIONS):
        given = getattr(arguments, name)
        if given is True:
            words.append(f"--{name}")
        elif isinstance(given, list):
            words += [f"--{name}={value}" for value in given]
        elif given and given not in ("auto", "quick"):
            words += [f"--{name}", given]
    return command_line(*words)


def show(result: "CheckResult", states: bool) -> None:
    from falsum.checking.api import is_promela
    from falsum.report.terminal import print_check

    print_check(result)
    if result.state_space:
        count, diameter = result.state_space
        print(f"Reachable states: {count:,}. Diameter: {diameter:,}." if count < 10**100 else
              f"Reachable states: about 2^{count.bit_length() - 1}. Diameter: {diameter:,}.")  # fmt: skip
    elif states and not is_promela(result.model):
        print("The reachable states were not counted within the budget.")
