"""Config groups: one folder of conf/ a group, one file an option. The working directory's conf/ wins."""

from importlib.resources import files
from itertools import takewhile
from pathlib import Path

from falsum.errors import FalsumError, found_above, unknown_name
from falsum.workflows.config.reader import read_text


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


def option_names(group: str) -> list[str]:
    """Those with a file, and the built-in strategies that need none."""
    if group != "strategy":
        return [*options(group)]
    from falsum.search.strategy_catalog import builtin_strategies

    return sorted({*options(group), *builtin_strategies()})


def unknown_option(group: str, name: str) -> FalsumError:
    if (misnamed := Path("conf", group, f"{name}.yml")).is_file():
        return FalsumError(f"Rename {misnamed} to {name}.yaml: Hydra reads no other ending.")
    return found_above(Path("conf", group, f"{name}.yaml")) or unknown_name(group, name, option_names(group))


def description(path: Path) -> str:
    """The first sentence of the comment that opens the file."""
    comments = takewhile(lambda line: line.startswith("#"), read_text(path).splitlines())
    text = " ".join(line.lstrip("# ") for line in comments if "@package" not in line)
    return text.partition(". ")[0].rstrip(".")
