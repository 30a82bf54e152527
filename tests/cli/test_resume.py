"""Stopping a run in every way, and going on."""

import errno
import shutil
import signal
from pathlib import Path

import psutil
import pytest
from cli.harness import LEAN, RAMP, calls, eventually, mirrored, only_run, spawned, untimed, write

from falsum.runs import journal
from falsum.runs.trials import trials_of

DRIFT = (*RAMP, "report=false", "strategy=ramp.py:Drift", "budget=12")
INLINE = (*DRIFT, "isolate=false", "tracking.mlflow=false")
COMPARISON = 1  # a resume simulates one stored input again, to see whether the model has changed


@pytest.fixture
def uninterrupted(falsum):
    assert falsum(*INLINE, "tracking.dir=whole").status == 0
    Path("calls").unlink()
    return untimed(only_run("whole"))


def running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_a_run_killed_again_and_again_ends_as_if_it_never_was(falsum, uninterrupted):
    write("trap", "1 kill")
    assert spawned(*DRIFT, "tracking.mlflow=false").status == -signal.SIGKILL
    write("trap", "5 kill")
    assert spawned("resume").status == -signal.SIGKILL
    write("trap", "12 kill")
    assert spawned("resume", "tracking.mlflow=true").status == -signal.SIGKILL
    assert (only_run().status, len(untimed(only_run()))) == ("interrupted", 8)
    eventually(lambda: [twin.info.status for twin in mirrored()[1].values()] == ["KILLED"])
    eventually(lambda: not any(map(running, calls())))

    assert falsum("resume", "report=true").status == 0
    assert untimed(only_run()) == uninterrupted
    assert len(calls()) == 12 + 3 + 2 * COMPARISON  # three were cut short, and none is for the report
    client, twins = mirrored()
    (twin,) = twins.values()
    assert twin.info.status == "FINISHED"
    assert sorted(point.step for point in client.get_metric_history(twin.info.run_id, "offset")) == [
        *range(1, 13)
    ]


def test_ctrl_c_says_how_to_go_on(falsum, uninterrupted):
    write("trap", "4 interrupt")
    status, _, err = falsum(*INLINE)
    assert status == 130 and f"falsum resume {only_run().path}" in err
    assert only_run().status == "interrupted"
    assert falsum("resume", only_run().path).status == 0
    assert untimed(only_run()) == uninterrupted


@pytest.mark.parametrize("writes", [7, 8], ids=["in a digest", "in a line"])
def test_a_full_disk_tears_a_record_and_loses_no_other(falsum, uninterrupted, monkeypatch, writes):
    left = iter(range(writes - 1, -1, -1))

    def filling(file, data):
        if not next(left):
            file.write(data[: len(data) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")
        file.write(data)

    with monkeypatch.context() as patch:
        patch.setattr(journal, "_write_all", filling)
        status, _, err = falsum(*INLINE)
    assert status == 2 and "No space left" in err and "falsum resume" in err
    assert falsum("resume").status == 0
    assert untimed(only_run()) == uninterrupted and len(calls()) == 13 + COMPARISON


def test_a_finished_run_goes_on_with_a_larger_budget_after_a_move(falsum, uninterrupted):
    falsum(*INLINE, "budget=5")
    Path("runs").rename("moved")
    assert falsum("resume", "latest", "budget.simulations=12", "--runs", "moved").status == 0
    assert untimed(only_run("moved")) == uninterrupted and len(calls()) == 12 + COMPARISON
    assert only_run("moved").result["simulations"] == 12 and not Path("runs").exists()


def test_a_shrunk_counterexample_is_not_shrunk_twice(falsum):
    falsum(*LEAN, "isolate=false", "shrink.simulations=9", RAMP[0], "formula=always(y < 2)")
    result, spent = only_run().result, len(calls())
    assert spent == result["simulations"] + result["shrink_simulations"] > result["simulations"]
    assert falsum("resume", "latest").status == 0
    assert (
        len(calls()) == spent + COMPARISON
        and only_run().result["shrink_simulations"] == result["shrink_simulations"]
    )


def test_what_would_mix_two_runs_is_refused(falsum):
    falsum(*INLINE, "budget=2")
    before, files = only_run().result, only_run().info["sources"]
    assert "No run in runs is waiting" in falsum("resume").err
    assert "another seed" in falsum("resume", "latest", "seed=1").err
    with only_run().reopen(only_run().config):
        assert "still running" in falsum("resume", "latest").err
    write("ramp.py", Path("ramp.py").read_text().replace("horizon=5", "horizon=50"))
    assert "ramp.py has changed" in falsum("resume", "latest").err
    assert "'horizon' changed" in spawned("resume", "latest", "budget.simulations=4", "--anyway").err
    run = only_run()
    assert (run.status, run.result, run.config["budget"]["simulations"]) == ("finished", before, 2)
    assert run.info["sources"] == files


def test_a_run_of_two_versions_of_a_model_passes_for_neither(falsum):
    falsum(*INLINE, "budget=2", "+tracking.tags.trial=key")
    (before,), original = trials_of(only_run()), Path("ramp.py").read_text()
    assert falsum("resume", "latest", "budget.simulations=3").status == 0
    assert trials_of(only_run())[0].problem == before.problem and only_run().tags["trial"] == "key"

    shutil.copytree("runs", "old")
    write("ramp.py", original.replace("gain * np", "2 * gain * np"))
    falsum(*INLINE, "budget=2", "tracking.dir=new")
    assert falsum("resume", "latest", "budget.simulations=4", "--anyway").status == 0
    assert len({trials_of(only_run(root))[0].problem for root in ("old", "runs", "new")}) == 3
    assert "trial" not in only_run().tags  # by which a study finds its runs
    assert "ramp.py has changed" in falsum("resume", "latest").err
    write("ramp.py", original)
    assert "ramp.py has changed" in falsum("resume", "latest").err


SHRINKING = (*LEAN, "isolate=false", "shrink.simulations=9", RAMP[0], "formula=always(y < 2)")


def test_interrupted_shrinking_simulates_nothing_twice(falsum):
    falsum(*SHRINKING, "tracking.dir=whole")
    spent, searched = len(calls()), only_run("whole").result["simulations"]
    Path("calls").unlink()
    write("trap", f"{searched + 3} interrupt")
    assert falsum(*SHRINKING).status == 130
    assert falsum("resume").status == 0
    whole, resumed = (only_run(root).read_json("counterexamples/1-shrunk.json") for root in ("whole", "runs"))
    assert resumed == whole and len(calls()) == spent + 1 + COMPARISON
    assert not list(only_run().path.glob("traces/candidate*"))


def test_other_settings_for_shrinking_shrink_again(falsum):
    falsum(*SHRINKING)
    assert falsum("resume", "latest", "shrink.cost=u * u", "budget=400").status == 0
    assert only_run().read_json("counterexamples/1-shrunk.json")["shrinking"]["cost"] > 0


@pytest.mark.parametrize("slip", ["1 / 0", "raise SystemExit(0)"])
def test_a_slip_in_a_users_strategy_is_shown_as_theirs_and_passes_no_gate(falsum, slip):
    source = Path("ramp.py").read_text()
    write("own.py", source.replace("self.offset += float(observation.digest.sum())", slip))
    ended = falsum(*LEAN[:-1], *RAMP, "strategy=own.py:Drift", "budget=3", "isolate=false", "gate=true")
    assert ended.status == 2
    assert "Drift.tell failed" in ended.err and slip in ended.err and "loop.py" not in ended.err
    write("own.py", source)
    assert falsum("resume").status == 0
    assert len(calls()) == 3 + COMPARISON
