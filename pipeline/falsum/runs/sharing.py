"""The form of a config that may be passed on: in counterexample files, pages and MLflow.

Free text for an outside program cannot be sorted into secret and harmless by its looks, so all of it is
withheld. It stays in the user's own config and in the run's config.yaml, from where it is restored.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

from falsum.errors import FalsumError
from falsum.runs.credentials import VERBATIM, conceal, reveal

WITHHELD = "(withheld)"
COMMAND_LINES = ("command", "args", "argv")  # options of a model
ENVIRONMENT = "env"
# Shorter text would match all over a message. A piece of a word is more often plain English than a whole one.
SHORTEST_WORD, SHORTEST_PIECE = 4, 6

_SEPARATORS = re.compile(r"""[\s=:;,@/&?'"()]+""")
_PLACEHOLDER = re.compile(r"\{\w+\}")

Keys = tuple[str, ...]  # the way to a setting


def shareable(config: Mapping[str, Any]) -> dict[str, Any]:
    """Without free text and marked secrets."""
    shared = conceal(config)
    for path in _free_text(config):
        _parent(shared, path)[path[-1]] = WITHHELD
    return shared


def has_free_text(config: Mapping[str, Any]) -> bool:
    return bool(_free_text(config))


def shareable_text(message: str, config: Mapping[str, Any]) -> str:
    """For what a simulator said, which may echo what it was given. Never pass it a formula."""
    message = conceal(message)
    if echoes := sorted(_echoes(config), key=len, reverse=True):
        known = "|".join(map(re.escape, echoes))
        pattern = rf"(\$\{{oc\.env:\w+\}})|(?<![^\W_])(?:{known})(?![^\W_])"
        message = re.sub(pattern, lambda found: found[1] or WITHHELD, message)
    return message


def shareable_overrides(overrides: Iterable[str], config: Mapping[str, Any]) -> list[str]:
    """The KEY=VALUE words that composed `config`."""
    free, words = _free_text(config), []
    for word in overrides:
        key, _, value = word.partition("=")
        typed = tuple(key.lstrip("+~").split("."))
        sets_one = any(typed[: len(path)] == path for path in free)
        sets_a_group = "{" in value and any(path[: len(typed)] == typed for path in free)
        if sets_one or sets_a_group:
            words.append(f"{key}={WITHHELD}")
        else:
            words.append(word if VERBATIM.intersection(typed) else conceal(word))
    return words


def restored(
    shared: Mapping[str, Any], originals: Iterable[Callable[[], Mapping[str, Any]]]
) -> dict[str, Any]:
    """The whole config again, with marked secrets from the environment.

    Each setting that is still missing comes from the first of `originals` to have it.
    """
    config = deepcopy(dict(shared))
    missing = {path: error for path, value in _leaves(config) if (error := _lack(path, value))}
    for load in originals:
        if not missing:
            break
        try:
            original = dict(_leaves(load()))
        except FalsumError:  # it has moved, or no longer composes
            continue
        for path in missing.keys() & original.keys():
            if error := _lack(path, original[path]):
                missing[path] = error
            else:
                _parent(config, path)[path[-1]] = original[path]
                del missing[path]
    for error in missing.values():
        raise error
    return reveal(config)


def _lack(path: Keys, value: Any) -> FalsumError | None:
    """Why this value cannot be used as it is, if it cannot."""
    if isinstance(value, str) and value == WITHHELD:
        name = ".".join(path)
        return FalsumError(
            f"'{name}' is kept out of files that are shared, and the config that set it is not here. "
            f"Run this where that config is, or add {name}=VALUE."
        )
    try:
        reveal(value)
    except FalsumError as error:
        return error
    return None


def _free_text(config: Mapping[str, Any]) -> dict[Keys, Any]:
    """The model's command lines and environment values, and the `vars` that went into them."""
    free = {}
    for path, value in _leaves({"model": config.get("model")}):
        is_command = path[-1] in COMMAND_LINES and any(isinstance(word, str) for word in _listed(value))
        if (is_command or ENVIRONMENT in path[:-1]) and value is not None and not VERBATIM.intersection(path):
            free[path] = value
    text = " ".join(str(word) for value in free.values() for word in _listed(value))
    for path, value in _leaves({"vars": config.get("vars")}):
        if value is not None and any(str(word) in text for word in _listed(value) if word != ""):
            free[path] = value
    return free


def _echoes(config: Mapping[str, Any]) -> set[str]:
    """The forms in which free text may come back. The name of a file is no secret, and explains an error."""
    echoes = set()
    for path, value in _free_text(config).items():
        texts = [str(text) for text in _listed(value)]
        words = [word for text in texts for word in text.split()]
        if path[-1] in COMMAND_LINES:
            texts, words = texts[1:], words[1:]  # the program's name is the model's name
        words = [word for word in words if not os.path.isfile(word.removeprefix("{here}/"))]
        words += [word[2:] for word in words if re.match(r"-\w", word)]  # as in -pWORD
        pieces = [piece for word in words for piece in _SEPARATORS.split(_PLACEHOLDER.sub(" ", word))]
        if isinstance(value, list) or path[-1] not in COMMAND_LINES:
            words += [text for text in texts if len(text.split()) > 1]
        echoes |= {word for word in words if len(word) >= SHORTEST_WORD}
        echoes |= {piece for piece in pieces if len(piece) >= SHORTEST_PIECE}
    echoes |= {repr(echo)[1:-1] for echo in echoes}  # as errors quote it
    shown_anyway = f"{WITHHELD} {config.get('requirement')}"
    return {echo for echo in echoes if echo not in shown_anyway}


def _leaves(tree: Mapping[str, Any], above: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, (*above, key))
        else:
            yield (*above, key), value


def _parent(tree: dict[str, Any], path: Keys) -> dict[str, Any]:
    for key in path[:-1]:
        tree = tree[key]
    return tree


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]
