"""What counts as start-up."""

import builtins
import sys

import pytest
from numba.core import event

import falsum
from falsum import startup
from falsum.runs.folder import STARTUP

SLOW_IMPORT = "import time\ntime.sleep(0.05)\n"


def test_imports_and_compiling_count_once_and_other_work_does_not(tmp_path, monkeypatch):
    now, plain_import = [0.0], builtins.__import__
    monkeypatch.setattr(startup, "perf_counter", lambda: now[0])
    monkeypatch.setattr(sys, "now", now, raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "startup_outer.py").write_text("import sys, startup_inner\nsys.now[0] += 1")
    (tmp_path / "startup_inner.py").write_text("import sys\nsys.now[0] += 2")
    with startup.timing_startup() as stopwatch:
        import startup_outer  # noqa: F401

        now[0] += 100
        with event.trigger_event("numba:compiler_lock"):
            now[0] += 4
    assert stopwatch.seconds == 7
    assert builtins.__import__ is plain_import


@pytest.mark.parametrize("isolate", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_simulators_late_import_is_recorded(tmp_path, monkeypatch, isolate):
    monkeypatch.chdir(tmp_path)
    (tmp_path / f"late_{isolate}.py").write_text(SLOW_IMPORT)
    (tmp_path / "plant.py").write_text(
        f"import falsum\ndef simulate(t, u):\n    import late_{isolate}\n    return {{'y': u}}\n"
        "model = falsum.Model(simulate, inputs={'u': (0, 1)}, horizon=1, step=0.5)"
    )
    words = "model=plant.py:model formula=always(y<2) strategy=random budget=2 tracking.mlflow=false"
    run = falsum.run(words.split(), "report=false", f"isolate={isolate}").run
    assert 0.05 <= run.info[STARTUP] <= run.result["seconds"]
