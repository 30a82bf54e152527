"""MLflow as the mirror of run folders, on SQLite."""

import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from cli.harness import mirrored
from runs.mirroring import export_all, files_of, make, steps

from falsum.runs.folder import RunFolder
from falsum.runs.mlflow import entry, export
from falsum.runs.mlflow.mirror import Mirror

pytestmark = pytest.mark.usefixtures("project")
NOTES = {"mlflow.note.content": "Seen on the rig too.", "reviewed": "yes"}


def annotate(client, run_id):
    client.update_run(run_id, name="the overshoot")
    for key, text in NOTES.items():
        client.set_tag(run_id, key, text)


def has_notes(shown):
    return shown.info.run_name == "the overshoot" and NOTES.items() <= shown.data.tags.items()


def test_a_live_run_is_mirrored_piece_by_piece_and_once(monkeypatch):
    monkeypatch.setattr(entry, "BATCH", 2)
    config = {"model": {"inputs": {"body.v[1]": [0, 1]}, "api_key": "abc"}}
    with RunFolder.create("runs", "search", config, tags={"study": "s"}) as run:
        for count in (3, 6):
            for margin in (7.0, 1e-13, 2.0):
                run.append({"robustness": margin, "violated": False, "scores": {"p(x)": 0.5}})
            client, entries = export_all()
            shown = entries[run.name]
            assert shown.info.status == "RUNNING"
            assert steps(client, shown) == steps(client, shown, "p_x_") == [*range(1, count + 1)]
        run.write_result({"verdict": "violated", "robustness": 1e-13, "simulations": 6})
    export_all()
    client, entries = export_all()
    shown = entries[run.name]
    assert (shown.info.status, shown.data.tags["study"]) == ("FINISHED", "s")
    assert steps(client, shown) == [*range(1, 7)]
    final = {"final_robustness": 1e-13, "simulations": 6, "violated": 1}
    assert shown.data.metrics == {"robustness": 2, "p_x_": 0.5} | final
    assert shown.data.params == {"model.inputs.body.v_1_": "[0, 1]", "model.api_key": "(hidden)"}


def test_the_best_robustness_comes_first_since_the_comparison_opens_on_it():
    with RunFolder.create("runs", "search", {}) as run:
        run.append({"robustness": math.nan, "steps": 1, "best_robustness": math.nan})
        for margin in 2.0, 7.0:
            run.append({"robustness": margin, "steps": 1, "best_robustness": 2.0})
    assert next(iter(export_all()[1][run.name].data.metrics.items())) == ("best_robustness", 2)


def test_infinity_is_not_shown_as_a_number():
    with RunFolder.create("runs", "search", {}) as run:
        run.append({"robustness": math.inf})
        run.write_result({"robustness": math.inf})
    shown = export_all()[1][run.name]
    assert (shown.data.metrics, shown.data.tags["final_robustness"]) == ({}, "inf")


@pytest.mark.parametrize("budget", [3, 4])
def test_an_interrupted_resume_keeps_the_users_notes_and_shows_nothing_stale(budget):
    run = make(config={"budget": {"simulations": 3}})
    run.write("report.html", "3 simulations")
    run.write("counterexamples/1.png", b"plot")
    client, entries = export_all()
    annotate(client, entries[run.name].info.run_id)
    with pytest.raises(KeyboardInterrupt), run.reopen({"budget": {"simulations": budget}}):
        run.append({"robustness": 0.0})
        raise KeyboardInterrupt
    client, entries = export_all()
    shown = entries[run.name]
    assert has_notes(shown) and shown.info.status == "KILLED"
    assert (shown.data.params, steps(client, shown)) == ({"budget.simulations": str(budget)}, [1, 2, 3, 4])
    assert "verdict" not in shown.data.tags and list(shown.data.metrics) == ["robustness"]
    assert files_of(client, shown) == {"config.yaml", "journal.jsonl", "run.json"}


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_moved_folder_keeps_its_files_and_notes_and_leaves_the_old_place_alone(move):
    first, deleted = make("old place"), make("old place")
    client, entries = export_all("old place")
    annotate(client, entries[first.name].info.run_id)
    client.delete_run(entries[deleted.name].info.run_id)
    move("old place", "new")
    before = sorted(Path("old place").rglob("*"))
    second = make("new")
    assert export.Exporter().export([second]) == {}
    assert mirrored("new")[1].keys() == {first.name, second.name}
    assert sorted(Path("old place").rglob("*")) == before

    shutil.rmtree("old place/.mlflow", ignore_errors=True)
    client, entries = export_all("new")
    assert entries.keys() == {first.name, second.name} and has_notes(entries[first.name])
    assert all("result.json" in files_of(client, shown) for shown in entries.values())
    assert {one.name for one in client.search_experiments()} == {"Default", "falsum"}


@pytest.mark.parametrize("root", ["a%20b/runs", "größe #1/runs"])
def test_any_folder_name_gives_one_store(project, root):
    run = make(root)
    client, entries = export_all(root)
    assert "result.json" in files_of(client, entries[run.name])
    assert list(project.rglob("*.db")) == [project / root / "mlflow.db"]
    assert [path for path in project.iterdir() if path.is_dir()] == [(project / root).parent]


def test_another_sqlite_file_gets_the_same_care(falsum):
    run = make()
    assert falsum("log", "--uri", "sqlite:///team/all.db").status == 0
    assert run.name in mirrored(uri="sqlite:///team/all.db")[1]
    assert list(Path("team").rglob("result.json")) and not Path("mlruns").exists()


@pytest.mark.slow
def test_a_store_of_a_later_release_is_kept_aside_and_the_user_is_told(falsum):
    run = make()
    client, entries = export_all()
    annotate(client, entries[run.name].info.run_id)
    Path("runs").rename("later")  # MLflow remembers each database that this process has opened
    with closing(sqlite3.connect("later/mlflow.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'ffffffffffff'")
    status, _, err = falsum("log", "--runs", "later")
    (kept,) = Path("later").glob("mlflow-*.db")
    assert status == 0 and kept.name in err and b"Seen on the rig" in kept.read_bytes()
    assert run.name in mirrored("later")[1]


def test_what_was_deleted_in_mlflow_stays_deleted_and_blocks_nothing():
    first = make()
    client, entries = export_all()
    client.delete_run(entries[first.name].info.run_id)
    assert export_all()[1] == {}
    client.delete_experiment(entries[first.name].info.experiment_id)
    second = make()
    assert export_all()[1].keys() == {second.name}


def test_log_adds_only_what_is_missing_and_gets_past_a_damaged_run(falsum, monkeypatch):
    monkeypatch.setattr(export, "MANY", 1)
    runs = [make() for _ in range(3)]
    export_all()
    runs[0].write("report.html", "new")
    runs[1].write("run.json", "{")
    looked_up = []
    monkeypatch.setattr(entry, "_current_entry", lambda store, run, experiment: looked_up.append(run.path))
    status, out, err = falsum("log")
    assert (status, looked_up) == (2, [runs[0].path]) and "2 of 3" in out and "run.json" in err


def test_mirrors_that_race_for_a_new_store_log_each_run_once():
    runs = [make(), make()]
    with Mirror() as one, Mirror() as other:
        for mirror in (one, other):
            for run in runs:
                mirror.follow(run.path)
        assert one.flush() == other.flush() == []
    client, entries = mirrored()
    assert [steps(client, entries[run.name]) for run in runs] == [[1, 2, 3]] * 2
