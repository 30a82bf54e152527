"""Config groups: one folder of conf/ a group, one file an option. The working directory's conf/ wins."""

from collections.abc import Mapping
from importlib.resources import files
from itertools import takewhile
from pathlib import Path
from typing import Any

from falsum.errors import FalsumError, found_above, unknown_name
from falsum.nested import merged
from falsum.workflows.config.reader import read_text, read_yaml


def config_folders() -> list[Path]:
    """The user's, if there is one, then the built-in."""
    own, builtin = Path("conf"), Path(str(files("falsum.conf")))
    return [own, builtin] if own.is_dir() and not own.samefile(builtin) else [builtin]


def options(group: str) -> dict[str, Path]:
    found = {
        path.relative_to(folder / group).with_suffix("").as_posix(): path
        for folder in reversed(config_folders())
        for path in (folder / group).rglob("[!.]*.yaml")
    }
    return dict(sorted(found.items()))


def read_option(group: str, name: str, *, _heirs: tuple[str, ...] = ()) -> dict[str, Any]:
    """Its settings, over those of the options that its `defaults` list names."""
    known = options(group)
    if name not in known:
        raise unknown_option(group, name)
    own = read_yaml(known[name])
    inherited: dict[str, Any] = {}
    for base in own.pop("defaults", None) or ():
        if group == "question" and isinstance(base, Mapping):
            continue  # it picks a default for another group, which is Hydra's to compose
        if not isinstance(base, str) or base in (name, *_heirs):
            raise FalsumError(f"{known[name]}: 'defaults' may name other options of '{group}', not {base!r}.")
        if base != "_self_":
            inherited = merged(inherited, read_option(group, base, _heirs=(name, *_heirs)))
    return merged(inherited, own)


def unknown_option(group: str, name: str) -> FalsumError:
    if (misnamed := Path("conf", group, f"{name}.yml")).is_file():
        return FalsumError(f"Rename {misnamed} to {name}.yaml: Hydra reads no other ending.")
    return found_above(Path("conf", group, f"{name}.yaml")) or unknown_name(group, name, options(group))


def description(path: Path) -> str:
    """The first sentence of the comment that opens the file."""
    comments = takewhile(lambda line: line.startswith("#"), read_text(path).splitlines())
    text = " ".join(line.lstrip("# ") for line in comments if "@package" not in line)
    return text.partition(". ")[0].rstrip(".")
