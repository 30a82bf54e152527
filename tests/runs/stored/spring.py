"""The model and the strategy of the stored run. Editing this file makes `falsum resume` refuse that run."""

import numpy as np

import falsum
from falsum.search.strategy import Proposal, Strategy


def spring(t, force, damping):
    position, velocity, step = np.zeros_like(t), 0.0, t[1] - t[0]
    for k in range(len(t) - 1):
        velocity += step * (force[k] - position[k] - damping * velocity)
        position[k + 1] = position[k] + step * velocity
    return {"position": position}


model = falsum.Model(
    spring, {"force": (-1, 1)}, {"damping": (0.1, 1)}, outputs={"position": "m"}, horizon=10, step=0.5
)


class Uniform(Strategy):
    def ask(self):
        return Proposal(self.space.decode(self.rng.random(self.space.dimension())), "uniform")

    def tell(self, observation):
        assert observation.digest.shape == (3,)

    def digest(self, trace):
        return trace["position"][::10]
