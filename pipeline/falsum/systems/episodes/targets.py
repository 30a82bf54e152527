"""What an input or a parameter acts on: `action[0]`, `gravity`, `state[2]` or `road.vehicles[1].speed`."""

import re
from collections.abc import Mapping, MutableMapping
from typing import Any, NamedTuple, Self

import gymnasium
import numpy as np

from falsum.errors import FalsumError, unknown_name

DISTURBED = ("action", "observation")  # targets to which a value is added; others are set
_PATH = re.compile(r"\w+(\.\w+|\[\d+\])*")


class Target(NamedTuple):
    """Names and indices, from the unwrapped environment on."""

    path: tuple[str | int, ...]

    @classmethod
    def of(cls, text: str, env: gymnasium.Env) -> Self:
        """Checked against an environment that has been reset."""
        if not _PATH.fullmatch(text):
            raise unknown_name("target", text, [*DISTURBED, *_members(env.unwrapped)])
        path = tuple(int(index) if index else name for index, name in re.findall(r"\[(\d+)\]|(\w+)", text))
        owner: Any = env.unwrapped
        if path[0] in DISTURBED:
            space = getattr(env, f"{path[0]}_space")
            if not isinstance(space, gymnasium.spaces.Box):
                raise FalsumError(f"Nothing can be added to the {path[0]}, whose space is {space}.")
            owner = {path[0]: space.low}
        for depth, key in enumerate(path):
            try:
                owner = _member(owner, key)
            except (AttributeError, LookupError, TypeError):
                if isinstance(key, int):
                    size = len(owner) if isinstance(owner, list) else np.size(owner)
                    raise FalsumError(
                        f"The target '{text}' does not exist: {path[depth - 1]} has {size} entries, "
                        "counted from 0."
                    ) from None
                kind, others = (f"part of the target '{text}':", ()) if depth else ("target", DISTURBED)
                raise unknown_name(kind, key, [*others, *_members(owner)]) from None
        return cls(path)

    def set(self, core: Any, value: Any) -> None:
        _put(core, self.path, value)

    def added_to(self, array: Any, value: float) -> np.ndarray:
        array = np.array(array, np.result_type(np.asarray(array), np.float32))
        array.flat[self.path[1] if len(self.path) > 1 else slice(None)] += value
        return array


def _members(owner: Any) -> list[str]:
    names = owner if isinstance(owner, Mapping) else getattr(owner, "__dict__", ())
    return [name for name in map(str, names) if name[0] != "_"]


def _member(owner: Any, key: str | int) -> Any:
    if isinstance(key, str):
        return owner[key] if isinstance(owner, Mapping) else getattr(owner, key)
    return owner[key] if isinstance(owner, list | tuple) else np.ravel(owner)[key]


def _put(owner: Any, path: tuple[str | int, ...], value: Any) -> None:
    key, *rest = path
    if len(rest) == 1 and isinstance(rest[0], int) and not isinstance(_member(owner, key), list):
        # A new array, since the old one may be a tuple, hold whole numbers, or be an observation too.
        entries = np.array(_member(owner, key), float)
        entries.flat[rest[0]], value = value, entries
    elif rest:
        return _put(_member(owner, key), tuple(rest), value)
    if isinstance(key, int) or isinstance(owner, MutableMapping):
        owner[key] = value
    else:
        setattr(owner, key, value)
