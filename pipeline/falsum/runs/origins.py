"""Where the settings that shared files lack can be found again: in the run, or in the user's own config."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from falsum.runs.folder import INFO, RUNS, RunFolder
from falsum.runs.sharing import WITHHELD, has_free_text, restored, shareable

Compose = Callable[[Sequence[str]], Mapping[str, Any]]  # the user's config of today, from KEY=VALUE words
Original = Callable[[], Mapping[str, Any]]


def shared_subject(run: RunFolder) -> dict[str, Any]:
    """The entries with which a counterexample's file replays away from its run."""
    config = shareable(run.config)
    subject = {key: config[key] for key in ("model", "requirement")}
    if has_free_text(run.config):
        subject["origin"] = {"run": run.name, "overrides": run.info.get("overrides")}
    return subject


def restored_subject(stored: Mapping[str, Any], file: Path, compose: Compose) -> dict[str, Any]:
    """The whole `model` and `requirement` of the counterexample that was read from `file`."""
    origin = stored["origin"] if isinstance(stored.get("origin"), Mapping) else {}
    originals = [
        *_config_of(file.resolve().parent.parent, origin),
        *composed_again(origin.get("overrides"), compose),
        *_config_of(Path(RUNS, str(origin.get("run"))), origin),
    ]
    return restored({key: stored[key] for key in ("model", "requirement")}, originals)


def restored_config(config: Mapping[str, Any], run: RunFolder, compose: Compose) -> dict[str, Any]:
    """`config` is the run's, perhaps changed. A secret that the environment lacks may be in the user's."""
    return restored(config, composed_again(run.info.get("overrides"), compose))


def shared_command(run: RunFolder) -> str | None:
    """The command that began the run, if it may be shown."""
    return None if holds_free_text(run) else run.info.get("command")


def holds_free_text(run: RunFolder) -> bool:
    """Whether files other than config.yaml do, because an earlier release wrote them."""
    return has_free_text(run.config) and not run.info.get("shareable")


def _config_of(folder: Path, origin: Mapping[str, Any]) -> list[Original]:
    return [lambda: RunFolder(folder).config] if origin and (folder / INFO).is_file() else []


def composed_again(overrides: Any, compose: Compose) -> list[Original]:
    """Without a word that was withheld, the others would compose a different model."""
    if not isinstance(overrides, list) or any(WITHHELD in str(word) for word in overrides):
        return []
    return [partial(compose, [str(word) for word in overrides])]
