"""MLflow's server on a local store, for this machine only."""

import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from falsum.errors import FalsumError
from falsum.processes.tree import Tree
from falsum.runs.mlflow.store import ARTIFACTS, OFFLINE, WORKSPACE, Store

HOST, PORT = "127.0.0.1", 5000
LOG = f"{WORKSPACE}/ui.log"
_POLL_SECONDS = 0.1


def free_port(wanted: int | None = None) -> int:
    for port in (PORT, 0) if wanted is None else (wanted,):
        with suppress(OSError, OverflowError), socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    raise FalsumError(f"Port {wanted} is in use or not allowed. Choose another with --port.")


@contextmanager
def serving(store: Store, port: int) -> Iterator[Tree]:
    """Gives the server's processes once they listen, and ends them with the block."""
    words = [sys.executable, "-P", "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    words += ["--workers", "1", "--no-serve-artifacts"]
    words += ["--default-artifact-root", (store.root / ARTIFACTS).as_uri()]
    # Without its job runners the server needs a sixth of the memory.
    settings = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_BACKEND_STORE_URI": store.uri}
    with (store.root / LOG).open("wb") as log:
        server = Tree(words, OFFLINE | settings, stdout=log, stderr=log)
    try:
        while not _listening(port):
            if server.ends_within(_POLL_SECONDS):
                raise FalsumError(f"The MLflow UI did not start. See {store.root / LOG}.")
        yield server
    finally:
        server.kill()


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
