"""What Falsum must know of a Promela text once the C preprocessor has run: its claims and its features."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import accumulate
from typing import NamedTuple

from falsum.errors import FalsumError

COPY = "falsum-model.pml"  # the model's name in the scratch folder
GIVEN = "property"  # stands for the file of a property that was given apart from the model

_MARKER = re.compile(r'^# (\d+) "(.*)".*\n', re.MULTILINE)  # the preprocessor's note of a line and file
_STRING = r'"(?:\\.|[^"\\\n])*"'
_CLAIM = re.compile(rf"{_STRING}|\bltl\b\s*(\w*)\s*\{{([^{{}}]*)\}}|\bnever\b\s*(\w*)\s*\{{")
_TOKEN = re.compile(r"'\\?.'|\w+|<->|->|&&|\|\||/\\|\\/|\[\]|<>|.", re.DOTALL)
_NEXT = {"X", "next"}
_PREFIXES = {"[]", "<>", "always", "eventually", *_NEXT}
_UNTILS = {"U", "V", "W", "until", "stronguntil", "weakuntil", "release"}
_CONNECTIVES = {"&&", "||", "/\\", "\\/", "->", "<->", "implies", "equivalent"}
_RESPELLED = {*_PREFIXES, *_UNTILS, *_CONNECTIVES, "true", "false", "skip"}

# SPIN takes `hidden` and `local` on trust. The first leaves a variable out of the state, and the second
# lets the reduction treat a global as private.
_PROMISE = re.compile(r"\b(?:hidden|local)(?=\s+\w)")
# The reduction postpones other processes while one takes a private step or ends. These can tell.
_OBSERVES_ORDER = re.compile(
    r"\b(?:_nr_pr|_last|np_|enabled|pc_value|provided|(?:[gs]et|)_?priority|unless|c_code|c_expr"
    r"|trace|notrace)\b|@"
)
# A process that ends frees its number and its channels, which a later `run` takes.
_OBSERVES_ENDS = re.compile(r"\b_pid\b|(?:[=(!?,+*/<&|-]|[^-]>)\s*run\b")
# With xr and xs, a send or receive counts as private. These can tell: an atomic sequence by blocking.
_OBSERVES_CHANNELS = re.compile(
    r"\b(?:len|n?empty|n?full|inline)\b|\?\s*[?\[<]|!!|\b(?:atomic|d_step)\s*\{[^}]*(?:[?{]|!(?!=))"
)
_MTYPES = re.compile(r"\bmtype\s*(?::\s*\w+\s*)?=?\s*\{([^}]*)\}")
_UNSTORED_C = re.compile(r'\bc_(?:state|track)\b(?:\s*"[^"]*")*\s*"(?:Hidden|UnMatched)"')


class Claim(NamedTuple):
    formula: str | None  # None for a never claim
    line: int | None  # None outside the model's own file

    @property
    def counts_steps(self) -> bool:
        return not _NEXT.isdisjoint(_TOKEN.findall(self.formula or ""))


class Promela:
    """`text` is the preprocessor's output. The formulas named in `left_out` are replaced by true."""

    def __init__(self, text: str, left_out: Collection[str] = ()) -> None:
        self.claims: dict[str, Claim] = {}
        self._left_out = left_out
        self._unnamed: Counter[str] = Counter()
        self.text = _CLAIM.sub(self._restated, _PROMISE.sub("", text))
        self._code = re.sub(_STRING, "", _MARKER.sub("", self.text))

    @property
    def is_reducible(self) -> bool:
        """Whether it is free of all that SPIN's partial-order reduction and statement merging can miss."""
        code = self._code
        if _OBSERVES_ORDER.search(code):
            return False
        if re.search(r"\bx[rs]\b", code) and _OBSERVES_CHANNELS.search(code):
            return False
        has_local_channels = any(self._nesting(r"\bof\b"))
        return not (re.search(r"\brun\b", code) and (has_local_channels or _OBSERVES_ENDS.search(code)))

    @property
    def has_unstored_data(self) -> bool:
        """Whether embedded C may keep data outside the state, so that different states pass for one."""
        untracked = 0 in self._nesting(r"\bc_code\b") and "c_track" not in self._code
        return untracked or bool(_UNSTORED_C.search(self.text))

    @property
    def mtypes(self) -> set[str]:
        """The symbolic constants."""
        return {name for names in _MTYPES.findall(self._code) for name in re.findall(r"\w+", names)}

    def _nesting(self, pattern: str) -> list[int]:
        """How many braces are open at each occurrence."""
        starts = [found.start() for found in re.finditer(pattern, self._code)]
        return [self._code.count("{", 0, start) - self._code.count("}", 0, start) for start in starts]

    def _restated(self, block: re.Match[str]) -> str:
        if block[0].startswith('"'):
            return block[0]
        keyword = "never" if block[2] is None else "ltl"
        name = block[1] or block[3] or f"{keyword}_{self._unnamed[keyword]}"
        self._unnamed[keyword] += not (block[1] or block[3])
        *_, marker = _MARKER.finditer(block.string, 0, block.start())
        line = int(marker[1]) + block.string.count("\n", marker.end(), block.start())
        formula = block[2] and " ".join(_MARKER.sub("", block[2]).split())
        if formula and marker[2].startswith(f"{GIVEN} ") and _is_condition(formula):
            formula = f"[] ({formula})"
        if name in self.claims:
            raise FalsumError(f"Two claims have the name '{name}'. Give the model's own claim another.")
        self.claims[name] = Claim(formula, line if marker[2] == COPY else None)
        if formula is None:
            return block[0]
        stated = "true" if name in self._left_out else _bracketed(formula)
        last_line = line + block[0].count("\n")
        return f'ltl {name} {{ {stated} }}\n# {last_line} "{marker[2]}"\n'


def beside_a_claim(text: str) -> str:
    """SPIN counts a claim in `_nr_pr`, so a model that waits for `_nr_pr == 1` would never go on."""
    return re.sub(r"(?<![.\w])_nr_pr\b", "(_nr_pr - 1)", text)


def _is_condition(formula: str) -> bool:
    return (_PREFIXES | _UNTILS).isdisjoint(_TOKEN.findall(formula))


def _bracketed(formula: str) -> str:
    """With each operand of [], <> and X in brackets. SPIN alone would read `[] x != 5` as `([] x) != 5`."""
    result = ""
    open_operands = [0]  # at each level of the formula's own brackets
    for token in _TOKEN.findall(formula):
        if token in _UNTILS | _CONNECTIVES | {")"}:
            result += ")" * open_operands[-1]
            open_operands[-1] = 0
        result += token
        if token in _PREFIXES:
            result += "("
            open_operands[-1] += 1
        elif token == "(":
            open_operands.append(0)
        elif token == ")" and len(open_operands) > 1:
            open_operands.pop()
    return result + ")" * open_operands[-1]


def as_rule(reading: str) -> tuple[str, str] | None:
    """p and q, if the formula is SPIN's spelling of `[] (p -> q)`, which is `[] ((! (p)) || (q))`."""
    start, joint, end = "[] ((! (", ")) || (", "))"
    if not (reading.startswith(start) and reading.endswith(end)):
        return None
    inner = reading[len(start) : -len(end)]
    for found in re.finditer(re.escape(joint), inner):
        sides = inner[: found.start()], inner[found.end() :]
        if all(map(_is_balanced, sides)):
            return sides
    return None


def _is_balanced(text: str) -> bool:
    depths = list(accumulate((letter == "(") - (letter == ")") for letter in text))
    return bool(depths) and min(depths) >= 0 and depths[-1] == 0


def require_same_reading(written: str, read: str, constants: Collection[str]) -> None:
    """Where a temporal operator is an operand of arithmetic, SPIN puts a number in place of that part.

    It may also give `constants` as their numbers, which loses nothing.
    """

    def parts(formula: str) -> Counter[str]:
        tokens = [token for token in _TOKEN.findall(formula) if token not in constants]
        return Counter(t for t in tokens if t in ("[]", "<>") or (t.isidentifier() and t not in _RESPELLED))

    if parts(written) - parts(read):
        raise FalsumError(
            f"SPIN reads '{written}' as '{read}'. A temporal operator cannot stand inside a comparison "
            "or a sum: bracket each condition, as in '[] (x != 5)'."
        )
