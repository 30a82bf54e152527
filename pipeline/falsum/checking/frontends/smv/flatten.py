"""Instantiates `main` and all below it into one flat model."""

from collections.abc import Callable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from falsum.checking.frontends.smv.model import (
    BOOLEAN,
    INTEGER,
    Expr,
    FlatModel,
    Has,
    Property,
    Type,
    Value,
    Variable,
    variables_read,
)
from falsum.checking.frontends.smv.names import Group, Key, Resolver, alias, later, paired
from falsum.checking.frontends.smv.properties import state_property
from falsum.checking.frontends.smv.syntax import MAX_DECLARATIONS, Module, Node, Place, Statement, dotted_name
from falsum.checking.frontends.smv.typecheck import (
    build,
    common_type,
    condition,
    constant,
    integer,
    span,
    word_type,
)
from falsum.checking.system import SELECTOR
from falsum.errors import unknown_name

_MAX_INSTANCE_DEPTH = 200
_MAX_STATEMENTS = 1_000_000
_INFINITE = {"integer": "a range such as 0..255", "real": "a scaled range or a word", "clock": "a range"}


def flatten(modules: dict[str, Module], extra: Sequence[Statement] = ()) -> FlatModel:
    """`extra` are further properties, read in the scope of `main`."""
    return _Flattener(modules).run(extra)


class _Flattener(Resolver):
    def __init__(self, modules: dict[str, Module]) -> None:
        super().__init__()
        self.modules = modules
        self.model = FlatModel()
        self.declarations = 0
        self.computed: set[str] = set()  # DEFINEs that are no array; `x` may read bits `x.0` declared later
        self.processes: list[Group] = []
        self.statements: list[tuple[Statement, Group, Group]] = []  # each with its scope and its process
        self.updates: dict[str, dict[Group, Expr]] = {}  # next(x) := e, by process

    def run(self, extra: Sequence[Statement]) -> FlatModel:
        if "main" not in self.modules:
            raise next(iter(self.modules.values())).place.error("There is no MODULE main.")
        place = self.modules["main"].place
        main = Group.named("", place)
        self._instantiate(Node("instance", place, value=("main", False)), main, main, main, ())
        self.statements += [(statement, main, main) for statement in extra]
        if self.processes:
            self._declare_selector(main)
        # A module may define a name inside another instance, so those wait until all instances exist.
        for statement, scope, _ in self.statements:
            if statement.kind == "DEFINE" and statement.target and statement.target.op != "name":
                self._define(statement, scope)
        for statement, scope, _ in self.statements:
            if statement.kind in ("VAR", "IVAR", "FROZENVAR"):
                self._force(statement, scope)
        for statement, scope, process in self.statements:
            self._read(statement, scope, process)
        for prop in self.model.properties[len(self.model.properties) - len(extra) :]:
            prop.in_file = False
        self._merge_updates()
        self._order_assignments()
        return self.model

    def _count(self, more: int, place: Place) -> None:
        self.declarations += more
        if self.declarations > MAX_DECLARATIONS or len(self.statements) > _MAX_STATEMENTS:
            raise place.error(
                f"The model has more than {MAX_DECLARATIONS:,} variables, array elements and instances, "
                f"or more than {_MAX_STATEMENTS:,} statements."
            )

    def _module(self, name: str, place: Place, inside: tuple[str, ...]) -> Module:
        if name in _INFINITE and name not in self.modules:
            raise place.error(f"The type '{name}' is not finite. Use {_INFINITE[name]}.")
        if name not in self.modules:
            raise place.error(unknown_name("module", name, self.modules))
        if name in inside:
            raise place.error(f"Module '{name}' contains itself: {' -> '.join([*inside, name])}.")
        if len(inside) > _MAX_INSTANCE_DEPTH:
            raise place.error(f"Modules are nested more than {_MAX_INSTANCE_DEPTH} deep.")
        self._count(1, place)
        return self.modules[name]

    def _instantiate(
        self, call: Node, scope: Group, caller: Group, process: Group, inside: tuple[str, ...]
    ) -> None:
        name, is_process = call.value
        module = self._module(name, call.place, inside)
        if len(call.args) != len(module.parameters):
            raise call.place.error(
                f"Module '{name}' takes {len(module.parameters)} arguments, not {len(call.args)}."
            )
        for formal, actual in zip(module.parameters, call.args, strict=True):
            scope.add(formal, later(self.argument, scope.full_name(formal), actual, caller), module.place)
        if is_process:
            process, scope.is_process = scope, True
            self.processes.append(scope)
        for statement in module.statements:
            if statement.kind == "ISA":
                pasted = Node("instance", statement.place, value=(statement.body.value, False))
                self._instantiate(pasted, scope, caller, process, (*inside, name))
                continue
            self.statements.append((statement, scope, process))
            if statement.kind == "CONSTANTS":
                self._note_symbols(statement.body)
            elif statement.kind == "DEFINE" and statement.target and statement.target.op == "name":
                self._define(statement, scope)
            elif statement.kind in ("VAR", "IVAR", "FROZENVAR"):
                owner, key = self._slot(statement.target, scope)
                self._declare(statement, statement.body, owner, key, scope, process, (*inside, name))

    def _slot(self, target: Node | None, scope: Group) -> tuple[Group, Key]:
        """Where a declared name goes. Declaring `a[0]` or `a.b` alone makes the group `a`."""
        assert target is not None
        if target.op == "name":
            return scope, target.value
        if target.op not in (".", "[]"):
            raise target.place.error("Only a name, a field or an array element can be declared.")
        owner = scope
        if target.args[0].op != "self":
            outer, key = self._slot(target.args[0], scope)
            name = outer.full_name(key)
            may_be_group = key in outer.members and name not in self.prefixes and name not in self.computed
            named = outer.member(key, target.place) if may_be_group else None
            if isinstance(named, Group):
                owner = named
            else:
                owner = self.prefixes.setdefault(name, Group.named(name, target.place))
                outer.members.setdefault(key, owner)
        return owner, target.value if target.op == "." else integer(
            self.resolve(target.args[1], scope), "An index"
        )

    def _define(self, statement: Statement, scope: Group) -> None:
        owner, key = self._slot(statement.target, scope)
        if statement.body.op not in ("list", "name"):
            self.computed.add(owner.full_name(key))
        value = later(self.definition, owner.full_name(key), statement.body, scope)
        self._enter(owner, key, value, statement.place)

    def _enter(self, owner: Group, key: Key, member: Callable[[], Expr], place: Place) -> None:
        prefix = self.prefixes.get(owner.full_name(key))
        if prefix and owner.members.get(key) is prefix:  # `a.b` came before `a`
            del owner.members[key]
        owner.add(key, member, place)

    def _declare(
        self, statement: Statement, kind: Node, owner: Group, key: Key, scope: Group, process: Group,
        inside: tuple[str, ...],
    ) -> None:  # fmt: skip
        name, element = owner.full_name(key), kind
        while element.op == "array":
            element = element.args[1]
        if element.op != "instance":  # the type may read a DEFINE that comes later
            self._note_symbols(element)
            self._enter(owner, key, lambda: self._variable(name, kind, statement, scope), statement.place)
            return
        if statement.kind != "VAR" and element.value[0] in self.modules:
            raise statement.place.error(f"An instance belongs under VAR, not {statement.kind}.")
        group = Group.named(name, statement.place)
        owner.add(key, group, statement.place)
        if kind.op == "instance":
            self._instantiate(kind, group, scope, process, inside)
        else:
            for index in self._indices(kind.args[0], scope):
                self._declare(statement, kind.args[1], group, index, scope, process, inside)

    def _note_symbols(self, kind: Node) -> None:
        if kind.op == "union":
            self.symbols.update(filter(None, map(dotted_name, kind.args)))

    def _indices(self, kind: Node, scope: Group) -> range:
        values = self._domain(kind, scope)[1] if kind.op in ("..", "word") else None
        if not isinstance(values, range):
            raise kind.place.error("The indices of an array are a range, such as 0..3.")
        self._count(values.stop - values.start, kind.place)
        return values

    def _domain(self, kind: Node, scope: Group) -> tuple[Type, Sequence[Value]]:
        if kind.op == "boolean":
            return BOOLEAN, (False, True)
        if kind.op == "word":
            word = word_type(integer(self.resolve(kind.args[0], scope), "A width"), kind.value, kind.place)
            lowest = -(word.signed << (word.width - 1))
            return word, range(lowest, lowest + 2**word.width)
        if kind.op == "..":
            return INTEGER, span(
                self.resolve(kind.args[0], scope), self.resolve(kind.args[1], scope), kind.place
            )
        items = [constant(i.value, i.place) if i.op == "name" else self.resolve(i, scope) for i in kind.args]
        if any(item.op != "constant" or item.type.width or item.type == BOOLEAN for item in items):
            raise kind.place.error(
                "An enumeration lists names and integers. For TRUE and FALSE use 'boolean'."
            )
        values = tuple(dict.fromkeys(item.value for item in items))
        common = common_type("an enumeration", items, kind.place)
        if common == INTEGER and max(values) - min(values) + 1 == len(values):
            return common, range(min(values), max(values) + 1)
        return common, values

    def _variable(self, name: str, kind: Node, statement: Statement, scope: Group) -> Expr:
        if kind.op == "array":
            array = Group.named(name, kind.place)
            for index in self._indices(kind.args[0], scope):
                array.members[index] = self._variable(array.full_name(index), kind.args[1], statement, scope)
            return array
        self._count(not name.endswith("]"), kind.place)
        common, values = self._domain(kind, scope)
        section = statement.kind
        return self._add(
            Variable(name, common, values, statement.place, section == "IVAR", section == "FROZENVAR")
        )

    def _add(self, variable: Variable) -> Expr:
        self.model.variables[variable.name] = variable
        flags = int(Has.INPUT if variable.is_input else Has.STATE)
        return Expr("variable", variable.type, variable.place, value=variable.name, flags=flags)

    def _declare_selector(self, main: Group) -> None:
        place, processes = main.place, [main, *self.processes]
        names = tuple(process.value or "main" for process in processes)
        selector = self._add(Variable(SELECTOR, constant("main", place).type, names, place, is_input=True))
        main.add(SELECTOR, selector, place)
        self.symbols.add("main")
        for process, name in zip(processes, names, strict=True):
            picked = build("=", [selector, constant(name, place)], process.place)
            process.add("running", alias(process.full_name("running"), picked, process.place), process.place)

    def _force(self, statement: Statement, scope: Group) -> None:
        owner, key = self._slot(statement.target, scope)
        if key in self.symbols and not isinstance(owner.member(key, statement.place), Group):
            raise statement.place.error(
                f"'{key}' is declared twice: it is also a constant of an enumeration."
            )
        member = owner.member(key, statement.place)
        if statement.kind == "DEFINE" and not isinstance(member, Group):
            self.model.defines[owner.full_name(key)] = member

    def _read(self, statement: Statement, scope: Group, process: Group) -> None:
        kind, place, model = statement.kind, statement.place, self.model
        if kind == "DEFINE":
            self._force(statement, scope)
        elif kind in ("init", "next", ":=") and statement.target:
            target, value = self.resolve(statement.target, scope), self.resolve(statement.body, scope)
            for variable, part in self._assigned(target, value, place):
                self._assign(kind, variable, alias(variable.name, part, place), process)
        elif kind == "COMPASSION":
            premise, promise = (self._constraint(kind, side, scope) for side in statement.body.args)
            model.compassion.append((premise, promise))
        elif kind in ("INIT", "TRANS", "INVAR", "JUSTICE"):
            getattr(model, kind.lower()).append(self._constraint(kind, statement.body, scope))
        elif kind == "SPEC":
            model.properties.append(self._property(statement, scope))

    def _constraint(self, kind: str, body: Node, scope: Group) -> Expr:
        expr = condition(self.resolve(body, scope), kind, body.place)
        allowed = {"TRANS": Has.INPUT | Has.NEXT, "INIT": 0, "INVAR": 0}.get(kind, Has.INPUT)
        if expr.op in ("variable", "define"):  # it would carry the line of its declaration
            expr = alias(expr.value, expr, body.place)
        return _restricted(expr, allowed, kind, body.place)

    def _assigned(self, target: Expr, value: Expr, place: Place) -> Iterator[tuple[Variable, Expr]]:
        while target.op == "define":
            target = target.args[0]
        if isinstance(target, Group) and isinstance(value, Group) and target.indices:
            for element, part in paired(target, value, place):
                yield from self._assigned(element, part, place)
        elif target.op == "variable":
            value = self.as_value(value, place)
            common_type(f"the assignment to '{target.value}'", [target, value], place)
            yield self.model.variables[target.value], value
        else:
            raise place.error(
                "Only a variable, or an array element with a constant index in bounds, can be assigned."
            )

    def _assign(self, kind: str, variable: Variable, value: Expr, process: Group) -> None:
        name, place, model = variable.name, value.place, self.model
        written = name if kind == ":=" else f"{kind}({name})"
        if variable.is_input or (variable.is_frozen and kind != "init"):
            why = "an input variable" if variable.is_input else "frozen, so only its init can be"
            raise place.error(f"{written} cannot be assigned: it is {why}.")
        _restricted(value, Has.INPUT | Has.NEXT if kind == "next" else 0, f"The value of {written}", place)
        earlier = [model.always.get(name)]
        if kind != "next":
            earlier.append(model.initially.get(name))
        if kind != "init":
            earlier += [
                e for owner, e in self.updates.get(name, {}).items() if kind == ":=" or owner is process
            ]
        for other in filter(None, earlier):
            raise place.error(
                f"{written} clashes with the assignment to '{name}' on line {other.place.line}."
            )
        if kind == "next":
            self.updates.setdefault(name, {})[process] = value
        else:
            (model.initially if kind == "init" else model.always)[name] = value

    def _merge_updates(self) -> None:
        for name, variable in self.model.variables.items():
            place = variable.place
            kept = Expr("variable", variable.type, place, value=name, flags=int(Has.STATE))
            if variable.is_frozen:
                self.model.subsequently[name] = alias(name, kept, place)
            elif name in self.updates and not self.processes:
                (self.model.subsequently[name],) = self.updates[name].values()
            elif name in self.updates:
                arms = [
                    e for p, value in self.updates[name].items() for e in (p.member("running", place), value)
                ]
                merged = build("case", [*arms, constant(True, place), kept], place)
                self.model.subsequently[name] = alias(name, merged, arms[1].place)

    def _order_assignments(self) -> None:
        """Refuses a cycle in the first state, or in the step of any one process."""
        model = self.model
        always = {name: variables_read(value) for name, value in model.always.items()}

        def ordered(assigned: dict[str, Expr], only_next: bool) -> list[str]:
            reads = always | {name: variables_read(value, only_next) for name, value in assigned.items()}
            graph = {name: [other for other, _ in read] for name, read in reads.items()}
            try:
                return list(TopologicalSorter(graph).static_order())
            except CycleError as error:
                cycle = error.args[1]
                place = (model.always | assigned)[cycle[0]].place
                raise place.error(f"The assignments form a cycle: {' -> '.join(cycle[:20])}.") from None

        model.always = {
            name: model.always[name] for name in ordered(model.initially, False) if name in always
        }
        steps: dict[Group, dict[str, Expr]] = {}
        for name, by_process in self.updates.items():
            for process, value in by_process.items():
                steps.setdefault(process, {})[name] = value
        for assigned in steps.values():
            ordered(assigned, True)

    def _property(self, statement: Statement, scope: Group) -> Property:
        body, place = statement.body, statement.place
        if statement.target:
            context = self.resolve(statement.target, scope)
            if not isinstance(context, Group):
                raise place.error("IN must be followed by an instance.")
            scope = context
        name = statement.name and scope.full_name(statement.name)
        logic = body.op if statement.logic == "COMPUTE" else statement.logic
        prop = Property(statement.logic, logic, statement.text, place, name, scope.value or None)
        if body.op == "unsupported":
            prop.unsupported = body.value
        else:
            operands = body.args if statement.logic == "COMPUTE" else [body]
            state_property(prop, [self.resolve(operand, scope) for operand in operands])
        return prop


def _restricted(expr: Expr, allowed: int, what: str, place: Place) -> Expr:
    names = {
        Has.TEMPORAL: "a temporal operator",
        Has.NEXT: "next()",
        Has.INPUT: "an input variable or 'running'",
    }
    for flag, name in names.items():
        if expr.flags & flag & ~allowed:
            raise place.error(f"{what} cannot contain {name}.")
    return expr
