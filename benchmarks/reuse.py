"""What `reuse` saves, on the plants of second_suite.py.

    python benchmarks/reuse.py [SEEDS] [PROBLEM ...]

Today's problem is always the suite's own. The earlier search, of at most 60 simulations, ran on
- a changed plant, whose outputs moved 3 % more (odd seeds) or 3 % less (even seeds) from their first values;
- the same plant, with every limit of the formula 3 % looser;
- an unrelated plant with the same signals, whose inputs and parameters are mirrored in their ranges.
"""

import sys
from copy import copy
from dataclasses import replace

import numpy as np
from second_suite import PROBLEMS

import falsum
from falsum.logic import formula as f

CHANGE, EARLIER_BUDGET, BUDGET, FIRST_SEED = 0.03, 60, 300, 1000


def changed(model, gain):
    def function(t, **values):
        outputs = model.function(t, **values)
        return {
            name: y if (y == np.rint(y)).all() else y[0] + gain * (y - y[0]) for name, y in outputs.items()
        }

    other = copy(model)
    other.function = function
    return other


def mirrored(model):
    def function(t, **values):
        rules = model.variables
        flip = {
            name: rules[name].low + rules[name].high - rules[name].number(name, v)
            for name, v in values.items()
        }
        return model.function(t, **{name: rules[name].value(number) for name, number in flip.items()})

    other = copy(model)
    other.function = function
    return other


def loosened(node, sign=1):
    match node:
        case f.Compare(right=f.Number(limit)) if node.operator[0] in "<>":
            direction = sign if node.operator[0] == "<" else -sign
            return replace(node, right=f.Number(limit + direction * CHANGE * abs(limit)))
        case f.Compare():
            return node
        case f.Implies(condition, result):
            return f.Implies(condition, loosened(result, sign))
    sign = -sign if isinstance(node, f.Not) else sign
    return node.with_children([loosened(child, sign) for child in node.children])


def expected(model, formula, earlier_problem, seeds):
    """All simulations spent, over the successes. A stored violation costs one, for its confirmation."""
    spent = successes = 0
    for seed in seeds:
        earlier = [
            falsum.falsify(*problem, budget=EARLIER_BUDGET, seed=2 * seed)
            for problem in earlier_problem(seed)
        ]
        result = falsum.falsify(model, formula, budget=BUDGET, seed=seed, reuse=earlier)
        spent += result.simulations + result.confirmations
        successes += result.verdict == "violated"
    return spent / max(successes, 1)


def row(model, formula, seeds):
    earlier_problems = [
        lambda seed: [],
        lambda seed: [(changed(model, 1 + CHANGE * (1 if seed % 2 else -1)), formula)],
        lambda seed: [(model, loosened(falsum.parse(formula)))],
        lambda seed: [(mirrored(model), formula)],
    ]
    return [expected(model, formula, problem, seeds) for problem in earlier_problems]


if __name__ == "__main__":
    seeds = range(FIRST_SEED, FIRST_SEED + (int(sys.argv[1]) if sys.argv[1:] else 10))
    print("| Problem | No reuse | Changed plant | Tighter limit | Unrelated plant |\n| --- |" + " ---: |" * 4)
    rows = []
    for name in sys.argv[2:] or PROBLEMS:
        rows.append(row(*PROBLEMS[name], seeds))
        print(f"| {name} |", " | ".join(f"{cell:.1f}" for cell in rows[-1]), "|", flush=True)
    print("| Geometric mean |", " | ".join(f"{mean:.1f}" for mean in np.exp(np.log(rows).mean(0))), "|")
