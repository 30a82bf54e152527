import logging
import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

# A shell starts background jobs with Ctrl-C ignored, which the processes that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_logging():
    """Hydra's `--info` turns on debug logging for the rest of the process, which here runs other tests."""
    root = logging.getLogger()
    level, handlers = root.level, list(root.handlers)
    yield
    root.setLevel(level)
    root.handlers[:] = handlers


@pytest.fixture(autouse=True)
def own_modules(monkeypatch):
    """The users' modules that other tests imported could count among this test's model's sources."""
    monkeypatch.setattr("falsum.systems.watching._at_import", {})


@pytest.fixture(scope="session")
def reference():
    """The folder of other people's reference data; tests that need it skip without it."""
    folder = os.environ.get("FALSUM_REFERENCE_DATA")
    if not folder:
        pytest.skip("FALSUM_REFERENCE_DATA is not set")
    return Path(folder)
