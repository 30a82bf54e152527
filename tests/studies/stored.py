"""Run folders with chosen outcomes, written without searching."""

from falsum.runs.folder import RunFolder


def store(root, seed, simulations, falsified=True, requirement="r", strategy="s", tags=None, **settings):
    config = {
        "model": {"name": "m"},
        "requirement": {"name": requirement, "formula": "always(y > 0)"},
        "strategy": strategy if isinstance(strategy, dict) else {"name": strategy},
        "parameterization": {"name": "fixed"},
        "budget": {"simulations": 100},
        "seed": seed,
    }
    with RunFolder.create(root, "search", config | settings, tags=tags) as run:
        run.write_result(
            {
                "formula": "always(y > 0)",
                "simulations": simulations,
                "first_counterexample": simulations if falsified else None,
                "seconds": simulations / 10,
                "improvements": [[1, 5.0], [simulations, -1.0 if falsified else 2.0]],
            }
        )
    return run
