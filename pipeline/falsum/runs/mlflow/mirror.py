"""The MLflow mirror, kept by a process of its own.

A run then never waits for MLflow's import, a busy database or a dead server. That process also outlives a
killed run by a moment, which is enough to set its true status.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from falsum.runs.credentials import conceal, without_credentials
from falsum.runs.folder import RunFolder


def tracking_uri(run: RunFolder) -> str | None:
    """Where the run was meant to be logged. Its folder has no credentials, but the environment may."""
    stored, given = run.config.get("tracking", {}).get("uri"), os.environ.get("MLFLOW_TRACKING_URI")
    return given if not stored or without_credentials(given or "") == stored else stored


class Mirror:
    """`uri` names a tracking server. Without it, and without MLFLOW_TRACKING_URI, runs are mirrored to the
    mlflow.db beside their folders."""

    def __init__(self, uri: str | None = None) -> None:
        self.uri = uri
        self._process: subprocess.Popen[str] | None = None
        self._followed = False

    def start(self) -> None:
        """Optional: lets MLflow load while the caller prepares its run."""
        if self._process is None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "falsum.runs.mlflow.mirror_process"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                process_group=0,  # out of the reach of Ctrl-C
            )
            self._send(uri=self.uri)  # not an argument, which other users could read

    def follow(self, folder: str | Path) -> None:
        """Mirror a run folder, whichever process writes it, until its run ends. Returns at once."""
        self.start()
        self._followed = True
        self._send(follow=str(Path(folder).resolve()))

    def flush(self) -> list[str]:
        """Wait until MLflow has all that the folders hold now. Returns warnings, if it failed."""
        if not self._followed:
            return []
        assert self._process and self._process.stdout
        self._send(flush=True)
        answer = self._process.stdout.readline()
        problems = json.loads(answer) if answer else ["its process has ended"]
        return [
            f"MLflow was not updated ({conceal(problem)}). Nothing is lost: `falsum log` catches up."
            for problem in problems
        ]

    def close(self) -> None:
        """Without a `flush` before, the process finishes its work on its own."""
        process, self._process = self._process, None
        if process and process.stdin and process.stdout:
            if not self._followed:
                process.kill()
                process.wait()
            with suppress(OSError):
                process.stdin.close()
            process.stdout.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout=2)
        self._followed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _send(self, **message: Any) -> None:
        assert self._process and self._process.stdin
        with suppress(OSError):  # `flush` will report a process that has died
            print(json.dumps(message), file=self._process.stdin, flush=True)
