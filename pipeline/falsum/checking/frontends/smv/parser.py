"""Reads the modules of an SMV file, and single properties."""

from falsum.checking.frontends.smv.expressions import ExpressionReader
from falsum.checking.frontends.smv.psl import read_psl
from falsum.checking.frontends.smv.syntax import PRECEDENCE, PROPERTY_KINDS, Module, Node, Statement
from falsum.checking.frontends.smv.tokens import END, SECTIONS

_MAX_DIMENSIONS = 32


class Parser(ExpressionReader):
    def modules(self) -> dict[str, Module]:
        tokens = self.tokens
        found: dict[str, Module] = {}
        while not found or tokens.ahead.kind != END:
            place = tokens.expect("MODULE").place
            name = tokens.expect("name").text
            if name in found:
                raise place.error(f"Module '{name}' is already declared on line {found[name].place.line}.")
            parameters: list[str] = []
            if tokens.accept("(") and not tokens.accept(")"):
                while not parameters or tokens.accept(","):
                    parameters.append(tokens.expect("name").text)
                tokens.expect(")")
            found[name] = module = Module(name, place, parameters, [])
            while tokens.ahead.kind not in ("MODULE", END):
                module.statements += self.section()
        return found

    def lone_property(self) -> Statement:
        """A property given apart from the file. Without a keyword, its operators tell its kind."""
        keyword = self.tokens.take().kind if self.tokens.ahead.kind in PROPERTY_KINDS else ""
        statement = self.specification(PROPERTY_KINDS.get(keyword, "ANY"))
        if self.tokens.ahead.kind != END:
            raise self.tokens.unexpected("the end of the property")
        return statement

    def section(self) -> list[Statement]:
        tokens = self.tokens
        if tokens.ahead.kind not in SECTIONS:
            raise tokens.unexpected("a section")
        kind, _, place, _ = tokens.take()
        if kind in PROPERTY_KINDS:
            return [self.specification(PROPERTY_KINDS[kind])]
        if kind in ("VAR", "IVAR", "FROZENVAR", "DEFINE", "MDEFINE", "ASSIGN"):
            statements = []
            while tokens.ahead.kind not in SECTIONS:
                statements.append(self.assignment() if kind == "ASSIGN" else self.declaration(kind))
                tokens.expect(";")
            return statements
        if kind == "FUN":
            raise place.error("A finite-state model has no uninterpreted functions (FUN).")
        if kind == "ISA":
            body = Node("name", place, value=tokens.expect("name").text)
        elif kind == "CONSTANTS":
            body = Node("union", place, [] if tokens.accept(";") else self.listed(";"))
        elif kind == "COMPASSION":
            tokens.expect("(")
            body = self.pair("pair", ")")
        else:
            body = self.expression()
        tokens.accept(";")
        return [Statement("JUSTICE" if kind == "FAIRNESS" else kind, place, body)]

    def pair(self, op: str, closing: str) -> Node:
        first = self.expression()
        self.tokens.expect(",")
        second = self.expression()
        self.tokens.expect(closing)
        return Node(op, first.place, [first, second])

    def specification(self, kind: str) -> Statement:
        tokens = self.tokens
        place, name = tokens.all[max(tokens.position - 1, 0)].place, None
        if tokens.accept("NAME"):
            start = tokens.position
            self.path()
            name = tokens.text_since(start)
            tokens.expect(":=")
        start = tokens.position
        if kind == "COMPUTE" or (kind == "ANY" and tokens.ahead.kind in ("MIN", "MAX")):
            kind, extreme = "COMPUTE", "MIN" if tokens.accept("MIN") else tokens.expect("MAX").kind
            tokens.expect("[")
            body = self.pair(extreme, "]")
        else:
            body = read_psl(tokens) if kind == "PSL" else self.expression()
        text = tokens.text_since(start)
        context = self.path() if tokens.accept("IN") else None
        tokens.accept(";")
        return Statement("SPEC", place, body, context, kind, text, name)

    def path(self) -> Node:
        token = self.tokens.take() if self.tokens.ahead.kind == "self" else self.tokens.expect("name")
        return self.selections(Node(token.kind, token.place, value=token.text))

    def assignment(self) -> Statement:
        tokens = self.tokens
        kind, _, place, _ = tokens.ahead
        if kind in ("init", "next"):
            tokens.take()
            tokens.expect("(")
            target = self.path()
            tokens.expect(")")
        else:
            kind, target = ":=", self.path()
        tokens.expect(":=")
        return Statement(kind, place, self.expression(), target)

    def declaration(self, section: str) -> Statement:
        place, target = self.tokens.ahead.place, self.path()
        if section.endswith("DEFINE"):
            self.tokens.expect(":=")
            return Statement("DEFINE", place, self.expression(), target)
        self.tokens.expect(":")
        return Statement(section, place, self.type(0), target)

    def type(self, dimensions: int) -> Node:
        tokens = self.tokens
        kind, text, place, _ = tokens.ahead
        if dimensions > _MAX_DIMENSIONS:
            raise place.error(f"An array may have at most {_MAX_DIMENSIONS} dimensions.")
        if tokens.accept("boolean"):
            return Node("boolean", place)
        if tokens.accept("array"):
            indices = self.type(dimensions + 1)
            tokens.expect("of")
            return Node("array", place, [indices, self.type(dimensions + 1)])
        if kind in ("word", "Word", "signed", "unsigned"):
            if tokens.take().kind.endswith("signed"):
                tokens.expect("word")
            tokens.expect("[")
            width = self.expression()
            tokens.expect("]")
            return Node("word", place, [width], kind == "signed")
        is_process = tokens.accept("process")
        start = tokens.position
        if tokens.ahead.kind == "name":
            name = tokens.take().text
            if is_process or tokens.ahead.kind in ("(", ";") or tokens.ahead.kind in SECTIONS:
                arguments = self.listed(")") if tokens.accept("(") and not tokens.accept(")") else []
                return Node("instance", place, arguments, (name, is_process))
            tokens.seek(start)
        values = self.expression(PRECEDENCE[".."])
        if values.op not in ("..", "union") or is_process:
            raise place.error(
                f"Expected a type, such as boolean, 0..7, {{on, off}} or word[8], at '{text[:40]}'."
            )
        return values
