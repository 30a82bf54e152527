import numpy as np
import pytest

import falsum
from falsum.inputs.parameterization import Parameterization
from falsum.inputs.space import Space
from falsum.questions.box import Box
from falsum.questions.violation_density import ViolationDensity


@pytest.mark.filterwarnings("error")
def test_violations_that_differ_by_rounding_are_one_cluster():
    model = falsum.Model(lambda a: {"y": a}, parameters={"a": (0, 1)})
    box = Box(model, Space(model, Parameterization("fixed")))
    density = ViolationDensity(box, lambda x: (x[:, 0] - 2, np.ones(len(x))), np.random.default_rng(0))
    violations = np.array([[-3.0], [3.0], [3 + 1e-12], [3 + 2e-12]])
    density.update(density.pool(500), violations, np.ones(1))
    assert (abs(density.pool(500).points + 3) < 0.5).mean() > 0.02
