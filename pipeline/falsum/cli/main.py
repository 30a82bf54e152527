"""The `falsum` command: a verb, or else Hydra overrides that compose a run."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType

from falsum.cli import verbs
from falsum.errors import unknown_name
from falsum.workflows.status import BAD_INPUT, BROKEN_PIPE, INTERRUPTED

HELP = """\
Falsum: can this system break this requirement?

usage: falsum [KEY=VALUE ...] [-m] [--cfg job]     search for a counterexample
       falsum VERB ...                             see `falsum VERB --help`

  falsum                                           the default experiment
  falsum requirement=at1 strategy=dea seed=3       a built-in requirement, on its own model
  falsum formula="always[0,20](speed < 120)"       your own formula
  falsum model=plant.py:model formula="..."        your own model (`falsum init` writes one)
  falsum -m strategy=auto,random seed="range(10)"  a sweep
  falsum +experiment=arch_comp                     a whole study
  falsum question=estimate                         how likely is a violation? Also region, limit and learn
  falsum requirement=at1 --cfg job                 show every setting, and run nothing

settings:
  model, requirement, strategy, parameterization   `falsum list` shows the choices
  budget.simulations, .steps, .seconds             when to stop; also .counterexamples
  workers, timeout                                 simulations at a time; seconds allowed to each
  gate=true                                        exit with status 1 on a violation

verbs:
{verbs}

Each run is kept in runs/<id>/ and logged to MLflow. Exit status: 0 when the job finished, 2 for bad input.
"""

_STARTS = {  # by the ending of a first word that is no verb
    ".py": 'A search needs no verb: falsum model=FILE.py:NAME formula="..."',
    ".yaml": "To run conf/experiment/NAME.yaml: falsum +experiment=NAME",
    ".csv": "To check a log: falsum monitor FORMULA FILE.csv",
}


def main(argv: Sequence[str] | None = None) -> int:
    # BLAS reads these when numpy loads. Its threads slow small matrices down, tenfold beside other workers.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(variable, "1")
    atexit.register(gc.freeze)  # a last look for garbage among numba's or MLflow's objects takes 0.2 s
    gc.set_threshold(*gc.get_threshold()[:2], 100)  # and full searches for it while they load take 0.1 s
    if isinstance(sys.stdout, io.TextIOWrapper):  # a unit's symbol may not fit a pipe's encoding
        sys.stdout.reconfigure(errors="replace")
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:  # as in `falsum list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE  # the job was cut short, so it must pass no gate
    except (Exception, SystemExit) as error:  # Python's status for these could pass for a verdict
        from falsum.workflows.crash import explained

        print(f"falsum: {explained(error)}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt as interrupt:
        print("falsum: Interrupted.", *getattr(interrupt, "__notes__", ()), sep="\n", file=sys.stderr)
        return INTERRUPTED


def _dispatch(words: list[str]) -> int:
    names = [module.name for module in iter_modules(verbs.__path__)]
    first = words[0] if words else "-"
    if first in names:
        return _run_verb(first, words[1:])
    if first == "help" or {"-h", "--help"} & {*words}:
        lines = [f"  {verb:<9} {str(_verb(verb).__doc__).splitlines()[0]}" for verb in names]
        print(HELP.format(verbs="\n".join(lines)), end="")
        return 0
    if first == "--version":
        from importlib.metadata import version

        print("falsum", version("falsum"))
        return 0
    if "=" not in first and not first.startswith(("-", "~")):
        error = unknown_name("verb", first, names)
        error.add_note(_how_to_start(first))
        raise error
    from falsum.cli.launch import launch

    return launch(words)


def _how_to_start(word: str) -> str:
    from falsum.workflows.config.choices import is_finite_state

    if is_finite_state({"name": word}):
        return "To check a finite-state model: falsum check FILE"
    return _STARTS.get(Path(word.split(":")[0]).suffix.lower(), _STARTS[".py"])


def _verb(name: str) -> ModuleType:
    """Its module imports nothing heavy until it runs, so that help is quick."""
    return import_module(f"{verbs.__name__}.{name}")


def _run_verb(verb: str, words: list[str]) -> int:
    module = _verb(verb)
    parser = argparse.ArgumentParser(
        f"falsum {verb}", description=module.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    module.add_arguments(parser)
    try:
        arguments = parser.parse_intermixed_args(words)
    except SystemExit as stop:
        return int(stop.code or 0)
    return module.run(arguments)
