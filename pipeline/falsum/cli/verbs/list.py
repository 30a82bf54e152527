"""Show the models with their signals, the requirements, the strategies and the other choices.

  falsum list
  falsum list strategies
  falsum list transmission     one model and its requirements
  falsum list plant.fmu        the signals of an FMU, or of a model given as FILE.py:NAME
  falsum list drive.mf4        the signals of a log

Files in ./conf/ are listed too, and win over built-in ones of the same name.
"""

import argparse
import shutil
import textwrap
from pathlib import Path

from falsum.checking.settings import SAT_METHODS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", nargs="?", help="a group, such as strategies, a model or a log")


def run(arguments: argparse.Namespace) -> int:
    from falsum.workflows.listing import PLURALS, is_log, list_options, list_signals

    if arguments.what and is_log(arguments.what):
        signals, notes = list_signals(Path(arguments.what))
        width = max(map(len, signals), default=0)
        lines = [f"  {name:<{width}}  {unit}".rstrip() for name, unit in signals.items()]
        print(f"Signals in {arguments.what}", *lines, *notes, sep="\n")
        return 0
    sections = {}
    for group, described in list_options(arguments.what).items():
        choose = f"({'+' * (group == 'experiment')}{group}=NAME)"
        engines = [name for name in described if group == "strategy" and name in (*SAT_METHODS, "spin")]
        sections[f"{PLURALS[group].capitalize()} {choose}"] = described
        sections[f"Engines for SMV, AIGER and Promela models {choose}"] = {
            name: described.pop(name) for name in engines
        }
    print("\n\n".join(_section(heading, entries) for heading, entries in sections.items() if entries))
    return 0


def _section(heading: str, entries: dict[str, list[str]]) -> str:
    indent = max(map(len, entries)) + 4
    width = max(shutil.get_terminal_size((120, 24)).columns, indent + 40)
    shown = [heading]
    for name, lines in entries.items():
        wrapped = [piece for line in lines for piece in textwrap.wrap(line.strip(), width - indent)]
        shown.append(f"  {name}".ljust(indent) + ("\n" + " " * indent).join(wrapped))
    return "\n".join(shown)
