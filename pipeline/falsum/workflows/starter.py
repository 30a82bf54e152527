"""A small working project to start from."""

from pathlib import Path

from falsum.errors import FalsumError

FILES = {
    "tank.py": '''\
"""A water tank whose outlet valve is under PI control. Put your own simulator in its place."""

import numpy as np

import falsum


def tank(t, inflow, level0):
    """Inputs arrive as arrays over t, and parameters as numbers. Return each output as an array over t."""
    setpoint, gain, reset_time = 2.0, 1.5, 4.0
    level, valve = np.empty_like(t), np.empty_like(t)
    height, integral, step = level0, 0.0, t[1] - t[0]
    for k in range(len(t)):
        error = height - setpoint
        integral += error * step / reset_time  # the bug: it winds up while the valve is shut
        level[k], valve[k] = height, min(max(gain * (error + integral), 0.0), 1.0)
        height = max(height + step * (inflow[k] - 2.0 * valve[k] * height**0.5) / 4.0, 0.0)
    return {"level": level, "valve": valve}


model = falsum.Model(
    tank,
    inputs={"inflow": (0, 2)},  # signals: the search chooses their shape
    parameters={"level0": (1, 3)},  # one value a simulation
    outputs={"level": "m", "valve": ""},  # optional: names and units
    horizon=60,
    step=0.1,
)
''',
    "conf/model/tank.yaml": """\
# A water tank under PI control.
name: tank.py:model
""",
    "conf/requirement/no_overflow.yaml": """\
# The tank never overflows.
model: tank
formula: 'always[0,60](level < 4)'
""",
    "conf/experiment/tank.yaml": """\
# @package _global_
# Try to make the tank overflow.
defaults:
  - override /model: tank
  - override /requirement: no_overflow

budget:
  simulations: 200
timeout: 60  # seconds allowed to one simulation
""",
}


def init(folder: str | Path = ".") -> list[Path]:
    """Write a starter project into `folder`: a model, a requirement and the experiment `tank`.

    It overwrites nothing, and returns the paths of the new files.
    """
    paths = {Path(folder, name): text for name, text in FILES.items()}
    if taken := [str(path) for path in paths if path.exists() or path.is_symlink()]:
        raise FalsumError(f"Nothing was written, because there is already {', '.join(taken)}.")
    for path, text in paths.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return list(paths)
