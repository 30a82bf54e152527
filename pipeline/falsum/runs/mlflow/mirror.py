"""The MLflow mirror, kept by a process of its own.

A run then never waits for MLflow's import, a busy database or a dead server. That process also outlives a
killed run by a moment, which is enough to set its true status.
"""

from pathlib import Path
from typing import Self

from falsum.processes import Child, Ended
from falsum.runs.credentials import conceal
from falsum.runs.mlflow.mirror_process import Flush, Flushed, Follow, serve

CLOSING_SECONDS = 2.0  # after which the process is left to finish on its own


class Mirror:
    """Copies run folders to MLflow from a process of its own, which many calls of `track` can share.

    `uri` names a tracking server. Without it, and without MLFLOW_TRACKING_URI, runs are mirrored to the
    mlflow.db beside their folders.
    """

    def __init__(self, uri: str | None = None) -> None:
        self.uri = uri
        self._child: Child | None = None
        self._has_work = False

    def start(self) -> None:
        """Let MLflow load while the caller prepares its run. Calling this is optional."""
        if self._child is None:
            self._child = Child(serve, self.uri, quiet=True, outlives_parent=True)

    def follow(self, folder: str | Path) -> None:
        """Mirror a run folder, whichever process writes it, until its run ends. Returns at once."""
        self.start()
        assert self._child
        self._has_work = True
        self._child.send(Follow(Path(folder).resolve()))

    def flush(self) -> list[str]:
        """Wait until MLflow has all that the folders hold now. Returns warnings, if it failed."""
        if not (self._child and self._has_work):
            return []
        self._child.send(Flush())
        answer = self._child.receive()
        if isinstance(answer, Ended):
            answer = Flushed([f"its process {answer}"], [])
        return answer.notices + [
            f"MLflow was not updated ({conceal(problem)}). Nothing is lost: `falsum log` catches up."
            for problem in answer.problems
        ]

    def close(self) -> None:
        """End the mirror, as leaving a `with` block does. Without a `flush` before, its process finishes the
        work on its own.
        """
        if self._child and self._has_work:
            self._child.dismiss()
            self._child.tree.ends_within(CLOSING_SECONDS)
        elif self._child:
            self._child.stop()
        self._child, self._has_work = None, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
