"""A tank that is filled through a valve and drains by itself."""

import numpy as np

import falsum


def simulate(t, valve, drain):
    level = np.zeros_like(t)
    for k in range(1, len(t)):
        level[k] = level[k - 1] + (t[k] - t[k - 1]) * (valve[k - 1] - drain * level[k - 1])
    return {"level": level, "outflow": drain * level}


model = falsum.Model(simulate, inputs={"valve": (0, 1)}, parameters={"drain": (0.1, 0.5)}, horizon=5, step=0.5)
