"""Reading YAML without the traps that would silently change a formula, a name or a number."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from falsum.errors import FalsumError

MOST_BYTES, MOST_DEPTH, MOST_NODES = 1_000_000, 30, 200_000
QUOTING = "Put a formula in single quotes."

_TAG = "tag:yaml.org,2002:"
_INTEGER = re.compile(r"[-+]?\d[\d_]*")
_FLOAT = re.compile(r"[-+]?((\d[\d_]*\.?\d*|\.\d+)(e[-+]?\d+)?|\.?inf)", re.I)

_FORMULA_KEYS = {"formula", "requirement", "assume", "constraints", "properties", "cost", "vars"}
_COMMENT = re.compile(r"#|//|--")  # of STL, Promela and SMV
_ESCAPE = re.compile(r'\\[^"\\\n]')
_ESCAPED_OPERATOR = re.compile(r"\\/|(?<!/)/\\(?!\n)")


def read_yaml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MOST_BYTES:
        raise FalsumError(f"{path} is larger than {MOST_BYTES:,} bytes, the limit for a config.")
    try:
        loader = yaml.SafeLoader(text := read_text(path))
        root = loader.get_single_node()
        content = {} if root is None else _Reader(path, text, loader).value(root, 0)
    except RecursionError:
        raise FalsumError(f"{path} is nested more than {MOST_DEPTH} deep.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "Indent with spaces, not tabs." if "\\t" in str(error.problem) else QUOTING
        raise FalsumError(f"{path}{line} is not valid YAML: {error.problem}. {hint}") from None
    except yaml.YAMLError as error:
        raise FalsumError(f"{path} is not valid YAML: {str(error).splitlines()[0]}.") from None
    if not isinstance(content, dict):
        raise FalsumError(f"{path} must hold lines of the form 'key: value'.")
    return content


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").replace("\N{NO-BREAK SPACE}", " ")  # pasted from a page
    except UnicodeDecodeError:
        raise FalsumError(f"{path} is not UTF-8 text. Save it with that encoding.") from None


def read_formula(text: Any) -> Any:
    """The content of the .stl file that `text` names, if it names one. `FILE.stl:NAME` picks a definition."""
    file = re.fullmatch(r"(.*\.stl)(?::(\w+))?", text, re.I | re.S) if isinstance(text, str) else None
    if not file:
        return text
    from falsum.logic.parser import picked  # it loads NumPy

    content = Path(file[1]).read_text(encoding="utf-8-sig", errors="replace")
    return picked(content, file[2]) if file[2] else content


def _comment_swallows_a_line(node: yaml.ScalarNode, source: str) -> bool:
    lines = [line.strip() for line in source.splitlines()[node.style in ("|", ">") :]]
    for line, following in pairwise(lines):
        end = line.rpartition("\\n")[2] if node.style == '"' else line
        continued = node.style == '"' and end.endswith("\\")  # joined on purpose
        joined = node.style != "|" and not continued and f"{end}\n" not in node.value
        if joined and _COMMENT.search(end) and following.strip("'\"") and not _COMMENT.match(following):
            return True
    return False


class _Reader:
    """Numbers are decimal, so 010 is ten, and yes, no, on and off are Booleans only as a key's value."""

    def __init__(self, path: Path, text: str, loader: yaml.SafeLoader) -> None:
        self.path, self.text, self.loader, self.nodes = path, text, loader, 0

    def value(self, node: yaml.Node, depth: int, listed: bool = False, formula: bool = False) -> Any:
        self.nodes += 1
        if depth > MOST_DEPTH or self.nodes > MOST_NODES:
            raise self._error(node, f"more than {MOST_NODES:,} values, or {MOST_DEPTH} levels of them.")
        source = self.text[node.start_mark.index : node.end_mark.index]
        if source.startswith("!"):
            raise self._error(node, f"YAML would drop the leading '!'. {QUOTING}")
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, depth + 1, True, formula) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth, formula)
        assert isinstance(node, yaml.ScalarNode)
        self._check_text(node, source, formula)
        return node.value if node.style else self._unquoted(node, listed)

    def _check_text(self, node: yaml.ScalarNode, source: str, formula: bool) -> None:
        """Refuse text that YAML would give another meaning than it has to the eye."""
        # In a path, \\t is no tab. In a formula it is, and only the operators \\/ and /\\ are at risk.
        is_path = not formula or re.search(r"\.stl(:\w+)?$|^[A-Za-z]:", node.value)
        if node.style == '"' and (_ESCAPE if is_path else _ESCAPED_OPERATOR).search(
            source.replace("\\\\", "")
        ):
            raise self._error(node, "YAML would change a backslash in double quotes. Use single quotes.")
        if formula and _comment_swallows_a_line(node, source):
            raise self._error(
                node,
                "YAML would join the lines of this formula, so its comment would hide the rest. "
                "Write it as a block that begins with '|', which keeps them apart.",
            )

    def _mapping(self, node: yaml.MappingNode, depth: int, formula: bool) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, item in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, f"a key must be a name. {QUOTING}")
            value = self.value(item, depth + 1, formula=formula or key.value in _FORMULA_KEYS)
            if key.value == "<<" and isinstance(value, dict):
                inherited |= value
            elif key.value in own:
                raise self._error(key, f"'{key.value}' is given twice.")
            else:
                own[key.value] = value
        return inherited | own

    def _unquoted(self, node: yaml.ScalarNode, listed: bool) -> Any:
        word = node.value
        if _INTEGER.fullmatch(word) and len(word) < 100:
            return int(word.replace("_", ""))
        if _FLOAT.fullmatch(word):
            return float(word.lower().replace(".inf", "inf").replace("_", ""))
        if node.tag == f"{_TAG}bool" and (not listed or word.lower() in ("true", "false")):
            return self.loader.construct_yaml_bool(node)
        return None if node.tag == f"{_TAG}null" else word

    def _error(self, node: yaml.Node, problem: str) -> FalsumError:
        return FalsumError(f"{self.path}, line {node.start_mark.line + 1}: {problem}")
