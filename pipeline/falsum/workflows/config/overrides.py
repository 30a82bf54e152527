"""From what users type to Hydra's override grammar, in which a formula or a path needs quotes of its own."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from falsum.errors import FalsumError
from falsum.workflows.config.groups import option_names, unknown_option

GROUPS = ("model", "requirement", "strategy", "parameterization", "budget", "question", "experiment")
SHORT_FOR_REQUIREMENT = ("formula", "assume", "inputs")
SHORT_FOR_MODEL = "between"
TEXTS = re.compile(r"requirement\.(formula|assume)(\.\w+)?|properties|shrink\.cost")

NAME = re.compile(r"[\w-]+")
_QUOTED = re.compile(r"""'.*'|".*"|\[\s*['"].*\]|\{.*\}|null""", re.S)

Overrides = str | Sequence[str] | Mapping[str, Any]


def as_words(overrides: Iterable[Overrides]) -> list[str]:
    """What a Python caller gives, as it would be typed."""
    words = []
    for given in overrides:
        if isinstance(given, Mapping):
            words += [f"{key}={_literal(value)}" for key, value in _settings(given)]
        else:
            words += [given] if isinstance(given, str) else given
    return words


def _settings(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each by its dotted key, which would make text of a number. So a table by numbers stays whole."""
    for key, value in tree.items():
        if isinstance(value, Mapping) and all(isinstance(inner, str) for inner in value):
            yield from _settings(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _literal(value: Any) -> str:
    if hasattr(value, "tolist"):  # from NumPy
        value = value.tolist()
    if isinstance(value, str | PathLike):
        return quoted(str(value))
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, Sequence):
        return "[" + ",".join(map(_literal, value)) + "]"
    return "null" if value is None else str(value)


def translate_all(words: Sequence[str], sweep: bool = False) -> list[str]:
    """Of two choices in a group the later wins. Left to Hydra, a path would merge with an option's file."""
    overrides = [translate(word, sweep) for word in words]
    choices = [re.match(r"\+*(model|requirement|strategy)=(?!\{)", word) for word in words]
    last = {choice[1]: choice for choice in choices if choice}
    return [
        one for one, choice in zip(overrides, choices, strict=True) if not choice or choice is last[choice[1]]
    ]


def translate(word: str, sweep: bool = False) -> str:
    override = _translate(word, sweep)
    parsed = _parsed(override)
    if parsed is None:
        raise FalsumError(f"Cannot read '{word}'. Close its brackets, or put text in quotes of its own.")
    if parsed.is_sweep_override() and not sweep:
        key, _, value = word.partition("=")
        together = f", or attack them together with requirement=[{value}]" if key == "requirement" else ""
        raise FalsumError(f"'{word}' gives several values. Add -m for a run of each{together}.")
    return override


def is_sweep(override: str) -> bool:
    return bool((parsed := _parsed(override)) and parsed.is_sweep_override())


def _translate(word: str, sweep: bool) -> str:
    parts = re.fullmatch(r"([+~]*)([\w./@-]+)(?:=(.*))?", word, re.S)
    if not parts or (parts[3] is None and parts[1] != "~"):
        raise FalsumError(
            f"Expected KEY=VALUE, not '{word}'. A formula goes in quotes: formula=\"always(speed < 120)\"."
        )
    prefix, key, value = parts.groups()
    if key in ("hydra.run.dir", "hydra.sweep.dir"):
        raise FalsumError(f"'{key}' would have no effect: 'tracking.dir' says where runs go.")
    if key == "hydra.searchpath":
        return word.replace("[", "['falsum://',", 1)
    if prefix == "~" or key.startswith("hydra") or "/" in key or "@" in key:
        return word
    if key.partition(".")[0] in SHORT_FOR_REQUIREMENT:
        key = f"requirement.{key}"
    if key == SHORT_FOR_MODEL:
        key = f"model.{key}"
    if key in GROUPS:
        return _choice(key, value, sweep)
    if key == "tracking.uri":
        return f"++{key}={_text(value, sweep=False)}"
    # Force-added, since it is the typed config that knows which keys exist, and can suggest the nearest.
    return f"++{key}={_text(value, sweep) if TEXTS.fullmatch(key) else _value(value)}"


def _choice(group: str, value: str, sweep: bool) -> str:
    """An option of the group stays Hydra's choice. Anything else is a path, a formula, a list or a number."""
    known = option_names(group)
    names = [name.strip("'\" ") for name in _split(value)]
    if set(names) <= set(known) or re.fullmatch(r"(glob|choice)\(.*\)", value):
        return f"{group}={value}"
    if group == "budget" and re.match(r"\d|range\(", value):
        return f"++budget.simulations={value}"
    if value.startswith("{"):
        return f"++{group}={_value(value)}"
    if group == "requirement" and re.fullmatch(r"\[[\w\s,'/-]+\]", value):
        return f"++requirement.name={value}"
    for name in names:
        if name not in known and (
            NAME.fullmatch(name or "_") or group not in ("model", "requirement", "strategy")
        ):
            raise unknown_option(group, name)
    return f"++{group}.{'formula' if group == 'requirement' else 'name'}={_text(value, sweep)}"


def _text(value: str, sweep: bool) -> str:
    if _QUOTED.fullmatch(value) and _parsed(f"key={value}"):
        return value
    return ",".join(map(quoted, _split(value) if sweep else [value]))


def _value(value: str) -> str:
    if re.match(r"[\[{]|\w+\(", value):
        return value
    is_path = "\\" in value and not _QUOTED.fullmatch(value) and "," not in value  # Hydra would unescape it
    return value if _parsed(f"key={value}") and not is_path else quoted(value)


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _parsed(override: str) -> Override | None:
    try:
        return OverridesParser.create().parse_overrides([override])[0]
    except (HydraException, RecursionError):
        return None


def _split(value: str) -> list[str]:
    """At the commas that are outside every bracket."""
    pieces, depth = [""], 0
    for character in value:
        depth += (character in "([{") - (character in ")]}")
        if character == "," and depth == 0:
            pieces.append("")
        else:
            pieces[-1] += character
    return pieces
