"""JSON makes text of a key such as 1, and null of NaN. A model's options must come back as they were."""

import json
import math
from collections.abc import Callable, Mapping
from typing import Any

_MARK = "(not text) "
_GROUPS = ("model", "strategy")


def marked(config: Mapping[str, Any]) -> dict[str, Any]:
    """With such keys and values as marked text."""
    return {key: _changed(value, _mark) if key in _GROUPS else value for key, value in config.items()}


def unmarked(settings: Any) -> Any:
    return _changed(settings, _unmark)


def _mark(value: Any, is_key: bool) -> Any:
    is_lost = isinstance(value, int | float) if is_key else isinstance(value, float) and math.isnan(value)
    return _MARK + json.dumps(value) if is_lost else value


def _unmark(value: Any, is_key: bool) -> Any:
    is_marked = isinstance(value, str) and value.startswith(_MARK)
    return json.loads(value.removeprefix(_MARK)) if is_marked else value


def _changed(value: Any, change: Callable[[Any, bool], Any]) -> Any:
    if isinstance(value, Mapping):
        return {change(key, True): _changed(item, change) for key, item in value.items()}
    return [_changed(item, change) for item in value] if isinstance(value, list) else change(value, False)
