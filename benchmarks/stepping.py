"""What stepping saves in finding and shrinking a counterexample: python benchmarks/stepping.py [NAME ...]

Each problem runs as its adapter gives it, and as a function that simulates only whole runs. The figures are
simulated time in horizons, confirmations included, as means over the seeds.
"""

import argparse
import runpy
import tempfile
from copy import copy
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import falsum
from falsum.questions.shrinking.simplicity import complexity

EXAMPLES = Path(__file__).parents[1] / "examples"
BUDGET = 60  # simulations of a search


def room(_):
    code = f"{EXAMPLES}/ode/room.py"
    events = [
        {"when": f"{code}:too_cold", "then": f"{code}:heat", "direction": -1},
        {"when": f"{code}:too_warm", "then": f"{code}:idle", "direction": 1},
    ]
    inputs = {"outside": {"low": -5, "high": 15, "hold": 5}, "window": {"kind": "boolean", "hold": 5}}
    states = {"air": 20, "radiator": 20, "heating": 0}
    options = {"states": states, "events": events, "inputs": inputs, "horizon": 120, "step": 1}
    return falsum.load_model("ode", rhs=f"{code}:room", **options), "always(air < 22.6)"


def crane(_):
    def rhs(t, x, force):
        return [x[1], force * np.cos(x[0]) - 2 * np.sin(x[0]) - 0.15 * x[1]]

    options = {
        "states": {"angle": 0, "rate": 0},
        "inputs": {"force": (-0.2, 0.2)},
        "horizon": 30,
        "step": 0.2,
    }
    return falsum.load_model("ode", rhs=rhs, **options), "always(abs(angle) < 0.6)"


def cruise(_):
    def rhs(t, x, slope, target):
        error = target - x[0]
        return [np.clip(0.5 * error + x[1], -1.5, 1.5) - 9.81 * slope - 0.01 * x[0], 0.05 * error]

    inputs = {"slope": (-0.05, 0.1), "target": (20, 30)}
    options = {"states": {"speed": 25, "integral": 0.25}, "inputs": inputs, "horizon": 60, "step": 0.5}
    formula = "always(speed > 32.5 implies eventually[0,5](speed < 32.5))"
    return falsum.load_model("ode", rhs=rhs, **options), formula


def sled(folder, interface):
    path = runpy.run_path(str(EXAMPLES / "fmu" / "build.py"))["build"](Path(folder, f"{interface}.fmu"))
    return falsum.load_model(path, interface=interface, step=0.1)


def sled_stopping(folder):
    return sled(folder, "cosimulation"), "always(body.v[1] > 7 implies always[0,1.5](body.v[1] > 0.3))"


def sled_lapping(folder):
    return sled(folder, "model_exchange"), "always(laps > 0 implies body.v[1] > -1.5)"


def cartpole(_):
    model = falsum.load_model(
        "gymnasium",
        env="CartPole-v1",
        policy=f"{EXAMPLES}/gymnasium/policy.py:balance",
        observations=["position", "velocity", "angle", "spin"],
        inputs={"error": (-0.03, 0.03)},
        targets={"error": "observation[2]"},
        horizon=5,
    )
    return model, "always(abs(angle) < 0.053)"


def pendulum(_):
    def reset(env):
        env.state = np.array([np.pi, 0.0])
        return np.float32([-1, 0, 0])

    model = falsum.load_model(
        "gymnasium",
        env="Pendulum-v1",
        policy=lambda seen: np.float32([-0.1 * seen[2]]),
        observations=["cos", "sin", "spin"],
        inputs={"push": (-0.6, 0.6)},
        targets={"push": "action"},
        reset=reset,
        stochastic=False,
        horizon=10,
    )
    return model, "always(abs(spin) < 3)"


PROBLEMS = {
    one.__name__: one for one in (room, crane, cruise, sled_stopping, sled_lapping, cartpole, pendulum)
}


def whole_runs_only(model):
    plain = copy(model)
    plain.function = model.function.__call__
    return plain


def measure(model, formula, seed):
    """Horizons to find and to shrink, whether it was found, and the control points that remain."""
    result = falsum.falsify(model, formula, seed=seed, budget=BUDGET)
    if not result.counterexamples:
        return result.steps / model.time.size, 0, 0, np.nan
    shrunk = falsum.shrink(result, seconds=1e6)
    points = complexity(model, shrunk.run.stimulus)[0]
    return result.steps / model.time.size, shrunk.steps / model.time.size, 1, points


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print("| Problem | Found | Whole runs: find + shrink | Stepped | Ratio | Control points left |")
    print("| --- | --- | --- | --- | --- | --- |")
    ratios = []
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for name in options.problems:
            model, formula = PROBLEMS[name](folder)
            whole, stepped = (
                np.nanmean([measure(one, formula, seed) for seed in seeds], axis=0)
                for one in (whole_runs_only(model), model)
            )
            ratios.append(stepped[:2].sum() / whole[:2].sum())
            print(
                f"| {name} | {whole[2]:.0%}, {stepped[2]:.0%} | {whole[0]:.1f} + {whole[1]:.1f} "
                f"| {stepped[0]:.1f} + {stepped[1]:.1f} | {ratios[-1]:.2f} "
                f"| {whole[3]:.1f}, {stepped[3]:.1f} |",
                flush=True,
            )
    print(f"\nGeometric mean of the ratios: {np.exp(np.mean(np.log(ratios))):.2f}")


if __name__ == "__main__":
    main()
