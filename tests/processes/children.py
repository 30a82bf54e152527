"""What the tests run in child processes."""

import os
import re
import subprocess
import sys
import time

from falsum.processes import Child, run_program, scratch_folder

SLEEP = [sys.executable, "-c", "import time; time.sleep(600)"]


def echo(parent, prefix=""):
    for message in parent:
        parent.send(prefix + message)


def die(parent, status):
    parent.send("last words")
    os._exit(status)


def die_beside_a_fork(parent):
    if not os.fork():
        time.sleep(600)
    os._exit(4)


def hang(parent):
    parent.send(scratch := scratch_folder().name)
    re.match("(a|aa)+$", "a" * 200 + "b" + scratch)  # never gives up the interpreter's lock


def start_a_family(parent):
    subprocess.Popen(SLEEP)
    parent.send(Child(hang).receive(60))
    run_program(SLEEP)


def run_a_program_that_leaves_an_orphan(parent, path):
    run_program(["sh", "-c", f"(sleep 600 & echo $! > '{path}'); sleep 600"])


def write_when_alone(parent, path):
    parent.send("started")
    path.write_text("".join(parent))
