"""From the text of an SMV file to its flat model."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from falsum.checking.boolean import BooleanSystem, as_smv
from falsum.checking.frontends.smv.flatten import flatten
from falsum.checking.frontends.smv.model import FlatModel
from falsum.checking.frontends.smv.parser import Parser
from falsum.checking.frontends.smv.preprocessor import Preprocessor, read_source
from falsum.checking.frontends.smv.syntax import deep_recursion
from falsum.checking.frontends.smv.tokens import Tokens
from falsum.checking.settings import Preprocessing
from falsum.errors import FalsumError
from falsum.logic.formula import Formula


class Source(NamedTuple):
    """`properties` follow the text's own. With `primes`, x' stands for next(x)."""

    text: str
    name: str = "model"
    properties: Sequence[str] = ()
    primes: bool = False
    preprocessing: Preprocessing | None = None

    @staticmethod
    def of(
        model: str | os.PathLike[str] | BooleanSystem,
        properties: Sequence[str | Formula] = (),
        preprocessing: Preprocessing | None = None,
    ) -> "Source":
        texts = [item if isinstance(item, str) else _keyed(as_smv(item), item) for item in properties]
        if isinstance(model, BooleanSystem):
            return Source(model.as_smv(), "system", texts, True, preprocessing)
        if not isinstance(model, str | os.PathLike):
            raise FalsumError(
                f"Only an SMV, AIGER or Promela file or a BooleanSystem can be checked, not {model!r}."
            )
        return Source(read_source(Path(model)), os.fspath(model), texts, False, preprocessing)

    def flat_model(self) -> FlatModel:
        preprocessor = Preprocessor(self.preprocessing or Preprocessing())

        def parser(text: str, name: str) -> Parser:
            return Parser(Tokens(preprocessor.lines(text, name), name), self.primes)

        with deep_recursion():
            modules = parser(self.text, self.name).modules()
            extra = [
                parser(text, f"property {n}").lone_property() for n, text in enumerate(self.properties, 1)
            ]
            return flatten(modules, extra)


def _keyed(text: str, formula: Formula) -> str:
    """A formula without a temporal operator speaks of the first state, as it does on a trace."""
    from falsum.checking.tableau import is_condition

    return f"LTLSPEC {text}" if is_condition(formula) else text
