"""Commands that are printed for the user to type."""

import os
import re
import shlex
from subprocess import list2cmdline

_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-]+")


def command_line(*words: object, windows: bool = os.name == "nt") -> str:
    """The words, quoted for this platform's shell."""
    return " ".join(map(_quoted_for_windows if windows else shlex.quote, map(str, words)))


def _quoted_for_windows(word: str) -> str:
    """In double quotes, which cmd.exe and PowerShell both know, so that `<` and `&` stay text."""
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    # list2cmdline quotes only a word that has a space, so it is lent one.
    return '"' + list2cmdline([f" {word}"])[2:]
