"""Small runs, and ways to see what MLflow has of them."""

from cli.harness import mirrored

from falsum.runs.folder import RunFolder, find_runs
from falsum.runs.mlflow.export import Exporter


def make(root="runs", steps=3, config=None):
    with RunFolder.create(root, "search", config or {"seed": 0}, "made") as run:
        for step in range(steps):
            run.append({"robustness": float(-step)})
        run.write_result({"verdict": "unknown", "simulations": steps})
    return run


def export_all(root="runs"):
    assert Exporter().export(find_runs(root)) == {}
    return mirrored(root)


def steps(client, entry, key="robustness"):
    return sorted(point.step for point in client.get_metric_history(entry.info.run_id, key))


def files_of(client, entry):
    return {file.path for file in client.list_artifacts(entry.info.run_id)}
