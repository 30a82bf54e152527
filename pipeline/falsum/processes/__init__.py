"""The one way to start, talk to and end a child process, on every platform.

`Child` runs a Python function and exchanges messages with it; `run_program` runs an outside program. Neither
gets Ctrl-C, which is the parent's to handle. Both end, with all that they started, when the parent does.
"""

from falsum.processes.child import Child, Parent, wait
from falsum.processes.program import Finished, run_program
from falsum.processes.tree import Ended, scratch_folder

__all__ = ["Child", "Ended", "Finished", "Parent", "run_program", "scratch_folder", "wait"]
