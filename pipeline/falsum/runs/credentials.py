"""Keeping credentials out of whatever a run stores or shows."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any

from falsum.errors import FalsumError

SHORTEST = 6  # a shorter value, such as "1" or "true", is a switch and would match all over the place
# Formulas and the names that they read are stored as typed, whatever the environment holds.
VERBATIM = frozenset(
    {"requirement", "formula", "assume", "constraints", "properties", "cost", "question", "initial"}
    | {"inputs", "parameters", "outputs", "targets", "held"}
)

_SECRET_NAME = re.compile(
    r"token|secret|passw(or)?d|passphrase|credential|apikey|(^|[_.-])(auth|pass)$|[_-](key|pwd|sig|pat)$",
    re.I,
)
# Narrower, since a model may well have options such as `token` or `low_pass`.
_SECRET_SETTING = re.compile(
    r"(passw(or)?d|passphrase|secret|authorization|(api|access|auth|secret|licen[cs]e)[_-]?(key|token))$",
    re.I,
)
_SECRET_IF_FROM_ENVIRONMENT = re.compile(r"token|credential|licen[cs]e|(^|[_-])(key|auth|pass|pwd)$", re.I)
_FLAG = re.compile(r"(?<!\S)--?([\w-]+)[= ]+(?!-)(\S+)")
_SECRET_VALUE = re.compile(
    r"://[^\s/@:]*:[^\s/]+@|PRIVATE KEY-----|^(Bearer|Basic) [\w+/.=-]{16}"
    r"|^(sk-|gh[opsu]_|github_pat_|glpat-|xox[abp]-|hf_|dapi|AKIA|eyJ)[\w.-]{16}"
)
_SECRET_IN_FILE = re.compile(_SECRET_VALUE.pattern.replace("|^", r"|\b"))
# A file may give a secret in any syntax, so the word alone counts. One with other meanings must be a key.
_SECRET_WORD = re.compile(
    r"passw(or)?d|passphrase|secret|credential|authori[sz]ation|(api|access|auth|licen[cs]e)[_ -]?(key|token)"
    r"""|(token|pwd|\bpass|\bauth|(?-i:_KEY|_PASS))["'\]]*[ \t]*[:=>]""",
    re.I,
)
# Keys, as in environ["NAME"], get("NAME") and {"NAME": ...}, and empty strings.
_NO_VALUE = re.compile(r"""(\w\[|\bget(env)?\()["']\w+["']|["']\w+["']:|""|\'\'""")
_USER_INFO = re.compile(r"(?<=://)([^\s/]*|[^\s/@:\[]*:(?!\d+/)[^\s@]*)@")
_QUERY_ITEM = re.compile(r"(?<=[?&;])([\w.-]+)=[^\s&;'\"]*")
_REFERENCE = re.compile(r"\$\{oc\.env:(\w+)\}")

_from_settings: dict[str, str] = {}  # remembered, because a simulator's error may repeat one later


def is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def holds_secret(content: bytes, is_python: bool = False) -> bool:
    """Whether a file has a secret of the environment or the settings in it, or may have another."""
    known = _from_settings | _of_environment(tuple(os.environ.items()))
    text = content.replace(b"\0", b"").decode(errors="replace")  # without them, UTF-16 reads as ASCII does
    if any(secret in text for secret in known) or _SECRET_IN_FILE.search(text):
        return True
    if not is_python:
        return bool(_SECRET_WORD.search(text))
    # Code that only passes a secret on, as from the environment, spells out no text beside its name.
    lines = re.sub(r"([(\\])\s*\n", r"\1", text).splitlines()
    return any(re.search("[\"']", _NO_VALUE.sub("", line)) for line in lines if _SECRET_WORD.search(line))


def conceal(value: Any) -> Any:
    """A secret becomes `${oc.env:ITS_NAME}`, and any other URL loses its credentials."""
    _remember(value)
    secrets = _from_settings | _of_environment(tuple(os.environ.items()))
    secrets |= {repr(secret)[1:-1]: name for secret, name in secrets.items()}  # as errors quote it
    known = "|".join(map(re.escape, sorted(secrets, key=len, reverse=True)))

    def clean(text: str) -> str:
        if known:
            text = re.sub(known, lambda found: f"${{oc.env:{secrets[found[0]]}}}", text)
        return without_credentials(text)

    return _map_text(value, clean, skip=VERBATIM)


def without_credentials(text: str) -> str:
    """With every URL in it stripped of its user, password and tokens."""
    if "://" not in text:
        return text

    def emptied(item: re.Match[str]) -> str:
        return f"{item[1]}=" if is_secret(f"_{item[1]}") and not _REFERENCE.search(item[0]) else item[0]

    return _QUERY_ITEM.sub(emptied, _USER_INFO.sub("", text))


def reveal(value: Any) -> Any:
    """Put back, from the environment, the secrets that `conceal` replaced."""

    def secret(reference: re.Match[str]) -> str:
        if reference[1] not in os.environ:
            raise FalsumError(f"A run keeps no secrets, so set {reference[1]} in the environment.")
        return os.environ[reference[1]]

    return _map_text(value, lambda text: _REFERENCE.sub(secret, text))


@lru_cache(maxsize=1)
def _of_environment(variables: tuple[tuple[str, str], ...]) -> dict[str, str]:
    return {
        value: name
        for name, value in variables
        if len(value) >= SHORTEST and (is_secret(name) or _SECRET_VALUE.search(value))
    }


def _remember(settings: Any, section: str = "") -> None:
    """A secret setting takes the name of the variable that holds it, or else its own."""
    for key, value in settings.items() if isinstance(settings, Mapping) else ():
        name = str(key)
        if name in VERBATIM:
            continue
        _remember(value, name)
        if isinstance(value, str):
            _remember_one(name, value, certain=section == "env" and is_secret(name))
        if isinstance(value, str | list):  # it may be a command line
            for flag, word in _FLAG.findall(value if isinstance(value, str) else " ".join(map(str, value))):
                _remember_one(flag, word)


def _remember_one(name: str, value: str, certain: bool = False) -> None:
    certain = certain or bool(_SECRET_SETTING.search(name))
    if not (certain or _SECRET_IF_FROM_ENVIRONMENT.search(name)) or _REFERENCE.search(value):
        return
    value = re.sub("^(Bearer|Basic) ", "", value)
    holder = next((variable for variable, held in os.environ.items() if held == value), None)
    if len(value) >= SHORTEST and (certain or holder):
        _from_settings[value] = holder or re.sub(r"\W", "_", name).upper()


def _map_text(value: Any, change: Callable[[str], str], skip: Collection[str] = ()) -> Any:
    """A copy with each text changed, except under the keys in `skip`."""
    if isinstance(value, str):
        return change(str(value))
    if isinstance(value, Mapping):
        return {key: _map_text(item, str if key in skip else change, skip) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_text(item, change, skip) for item in value]
    return value
