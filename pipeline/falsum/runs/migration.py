"""The settings of a run that an earlier release stored, in the form in which this one can go on with it."""

from collections.abc import Mapping
from typing import Any

_RETIRED = "processes"  # a proposer of 0.1.0, which searched the Gaussian processes of `dea`


def migrated(config: Mapping[str, Any]) -> dict[str, Any]:
    strategy = config.get("strategy")
    if not isinstance(strategy, Mapping):
        return dict(config)
    proposers = strategy.get("proposers")
    if strategy.get("name") == _RETIRED or proposers in (_RETIRED, [_RETIRED]):
        strategy = {"name": "dea"}
    elif strategy.get("name") == "auto" and isinstance(proposers, list):
        strategy = {**strategy, "proposers": [name for name in proposers if name != _RETIRED]}
    return {**config, "strategy": strategy}
