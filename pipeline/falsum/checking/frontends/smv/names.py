"""Resolves syntax to flat expressions: names, parameters, fields and array elements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from falsum.checking.frontends.smv.model import GROUP, INTEGER, Expr, Has, Type, text
from falsum.checking.frontends.smv.syntax import MAX_BOUND, MAX_DEPTH, Node, Place, dotted_name
from falsum.checking.frontends.smv.typecheck import build, constant, integer, mismatch, node, too_deep
from falsum.errors import unknown_name

Key = str | int
_NAMED = ("variable", "define")
_MAX_STEPS = 5_000_000  # expression nodes in the flat model


@dataclass(slots=True, eq=False, repr=False)
class Group(Expr):
    """An instance or an array, with its full name as `value`. A member is worked out on first use."""

    members: dict[Key, Expr | Callable[[], Expr] | None] = field(default_factory=dict)
    is_process: bool = False

    @staticmethod
    def named(name: str, place: Place) -> Group:
        return Group("group", GROUP, place, value=name)

    def full_name(self, key: Key) -> str:
        if isinstance(key, int):
            return f"{self.value}[{key}]"
        return f"{self.value}.{key}" if self.value else key

    def add(self, key: Key, member: Expr | Callable[[], Expr], place: Place) -> None:
        if key in self.members:
            raise place.error(f"'{self.full_name(key)}' is declared twice.")
        self.members[key] = member

    def member(self, key: Key, place: Place) -> Expr:
        if key not in self.members:
            known = [self.full_name(other) for other in self.members]
            raise place.error(unknown_name("name", self.full_name(key), known))
        member = self.members[key]
        if member is None:
            raise place.error(f"'{self.full_name(key)}' is defined in terms of itself.")
        if not isinstance(member, Expr):
            self.members[key] = None
            member = self.members[key] = member()
        return member

    @property
    def indices(self) -> list[int]:
        return [key for key in self.members if isinstance(key, int)]


def later(work: Callable[[Any, Any, Any], Expr], a: Any, b: Any, c: Any) -> Callable[[], Expr]:
    """Like `functools.partial`, which would take C stack at each link of a long chain of DEFINEs."""
    return lambda: work(a, b, c)


def alias(name: str, expr: Expr, place: Place) -> Expr:
    """A name for `expr`, by which it is printed and evaluated only once."""
    return expr if isinstance(expr, Group) else node("define", expr.type, place, [expr], name)


def paired(a: Group, b: Group, place: Place) -> list[tuple[Expr, Expr]]:
    if set(a.indices) != set(b.indices):
        raise place.error(f"Arrays '{a.value}' and '{b.value}' have different indices.")
    return [(a.member(index, place), b.member(index, place)) for index in a.indices]


class Resolver:
    def __init__(self) -> None:
        self.symbols: set[str] = set()  # the constants of enumerations, which are global
        self.prefixes: dict[str, Group] = {}  # `a` in a declaration of `a.b`; a variable may share the name
        self._depth = 0
        self._steps = 0

    def definition(self, name: str, body: Node, scope: Group) -> Expr:
        if body.op == "list":
            array = Group.named(name, body.place)
            for index, item in enumerate(body.args):
                array.members[index] = later(self.definition, f"{name}[{index}]", item, scope)
            return array
        return alias(name, self._timeless(body, scope, "A DEFINE"), body.place)

    def argument(self, name: str, actual: Node, caller: Group) -> Expr:
        expr = self._timeless(actual, caller, "A module's argument")
        return expr if expr.op in ("variable", "constant", "define") else alias(name, expr, actual.place)

    def _timeless(self, syntax: Node, scope: Group, what: str) -> Expr:
        expr = self.resolve(syntax, scope)
        if expr.flags & Has.TEMPORAL:
            raise syntax.place.error(f"{what} cannot contain a temporal operator. Write it in the property.")
        return expr

    def as_value(self, expr: Expr, place: Place) -> Expr:
        """Where a value is due, an instance stands for the constant of its name: `turn = p1`."""
        if not isinstance(expr, Group) or expr.indices:
            return expr
        own_name = expr.value.rpartition(".")[2]
        if own_name in self.symbols:
            return constant(own_name, place)
        return constant(expr.value, place) if expr.is_process else expr

    def resolve(self, syntax: Node, scope: Group, as_prefix: bool = False) -> Expr:
        """With `as_prefix`, a field or an index follows."""
        self._depth += 1
        self._steps += 1
        if self._depth > MAX_DEPTH:
            raise too_deep(syntax.place)
        if self._steps > _MAX_STEPS:
            raise syntax.place.error(f"The flattened model has more than {_MAX_STEPS:,} operators.")
        expr = self._resolve(syntax, scope, as_prefix)
        self._depth -= 1
        return expr

    def _resolve(self, syntax: Node, scope: Group, as_prefix: bool) -> Expr:
        op, place, value = syntax.op, syntax.place, syntax.value
        match op:
            case "name" if as_prefix and scope.full_name(value) in self.prefixes:
                return self.prefixes[scope.full_name(value)]
            case "name":
                return self._look_up(value, scope, place)
            case "self":
                return scope
            case "constant":
                return constant(value, place)
            case "bits":
                kind = Type("word", value[1], value[2])
                return Expr("constant", kind, place, value=kind.wrap(value[0]))
            case "list":
                raise place.error("An array such as [1, 2] can only be the whole body of a DEFINE.")
            case "forall":
                return self._replicate(syntax, scope)
            case "union" if len(syntax.args) == 1:  # NuSMV reads {e} as e
                return self.resolve(syntax.args[0], scope)
            case "." if not as_prefix and (name := dotted_name(syntax)) in self.symbols:
                return constant(name, place)
        selects = op in (".", "[]", "READ", "WRITE", "CONSTARRAY")
        args = [self.resolve(arg, scope, selects and not k) for k, arg in enumerate(syntax.args)]
        if selects:
            base = self.prefixes.get(args[0].value, args[0]) if args[0].op in _NAMED else args[0]
            if not isinstance(base, Group):
                hint = " Bit 3 of a word is w[3:3]." * (op == "[]" and base.type.kind == "word")
                raise place.error(
                    f"'{text(base)[:80]}' is not {'an instance' if op == '.' else 'an array'}.{hint}"
                )
            key = args[1].value if op == "[]" and args[1].op == "constant" else value
            if as_prefix and key in base.members and base.full_name(key) in self.prefixes:
                return self.prefixes[base.full_name(key)]
            return (
                base.member(value, place) if op == "." else self._array_operation(op, base, args[1:], place)
            )
        if any(isinstance(arg, Group) for arg in args):
            args = args if op == "next" else [self.as_value(arg, place) for arg in args]
            if op in ("next", "case"):
                return _elementwise(op, args, place)
            if op in ("=", "!="):
                return self._compare(op, args[0], args[1], place)
        expr = build(op, args, place, value)
        if op == "case":
            expr.arm_lines = [arm.place.line for arm in syntax.args[1::2]]
        return expr

    def _compare(self, op: str, a: Expr, b: Expr, place: Place) -> Expr:
        if not (isinstance(a, Group) and isinstance(b, Group) and a.indices):
            return build(op, [a, b], place)
        self._steps += len(a.members)
        parts = [self._compare(op, left, right, place) for left, right in paired(a, b, place)]
        return build("&" if op == "=" else "|", parts, place)

    def _look_up(self, name: str, scope: Group, place: Place) -> Expr:
        if name in scope.members:
            found = scope.member(name, place)
            if name in self.symbols and (found.op, found.value) != ("constant", name) and found.op != "group":
                raise place.error(f"'{name}' is ambiguous: it is also a constant of an enumeration.")
            return found
        if name in self.symbols:
            return constant(name, place)
        if "-" in name:
            raise place.error(
                f"Unknown name '{name}'. A name may contain '-': put spaces around '-' and '->'."
            )
        raise place.error(unknown_name("name", name, [*map(str, scope.members), *sorted(self.symbols)]))

    def _array_operation(self, op: str, array: Group, args: Sequence[Expr], place: Place) -> Expr:
        if not array.indices:
            raise place.error(f"'{array.value}' is not an array.")
        if op == "CONSTARRAY":
            filled = Group.named(f"CONSTARRAY(typeof({array.value}), {text(args[0])})", place)
            filled.members.update(dict.fromkeys(array.indices, args[0]))
            return filled
        index = args[0]
        if index.is_set or index.type.kind not in ("integer", "word"):
            raise mismatch("an index", [index], place)
        if op != "WRITE" and not index.flags & Has.VARIABLES and integer(index, "An index") in array.members:
            return array.member(integer(index, "An index"), place)
        self._steps += len(array.members)
        number = index if index.type == INTEGER else build("toint", [index], place)
        number = alias(f"({text(number)})", number, place)
        guards = {key: build("=", [number, constant(key, place)], place) for key in array.indices}
        if op == "WRITE":
            written = Group.named(f"WRITE({array.value}, {text(index)}, {text(args[1])})", place)
            for key, guard in guards.items():
                arms = [guard, args[1], constant(True, place), array.member(key, place)]
                written.members[key] = _elementwise("case", arms, place, written.full_name(key))
            return written
        arms = [part for key, guard in guards.items() for part in (guard, array.member(key, place))]
        name = f"{array.value}[{text(index)}]"
        return _elementwise("case", arms, place, name, f"The index of {name} is out of bounds")

    def _replicate(self, syntax: Node, scope: Group) -> Expr:
        """PSL's forall and forany."""
        (name, junction), place = syntax.value, syntax.place
        values: list[Expr] = []
        for listed in [self.resolve(arg, scope) for arg in syntax.args[1:]]:
            if listed.op == ".." and len(listed.value) > MAX_BOUND:
                raise place.error(f"A replicated property may have at most {MAX_BOUND:,} copies.")
            values += [constant(number, place) for number in listed.value] if listed.op == ".." else [listed]
        copies = []
        for value in values:
            inner = Group.named(scope.value, place)
            inner.members = {key: later(Group.member, scope, key, place) for key in scope.members} | {
                name: value
            }
            self._steps += len(inner.members)
            copies.append(self.resolve(syntax.args[0], inner))
        return build(junction, copies, place)


def _elementwise(op: str, args: Sequence[Expr], place: Place, name: str = "", gap: str | None = None) -> Expr:
    """`next` or `case` of arrays or instances: the group of that operation on their members."""
    groups = [arg for arg in args if isinstance(arg, Group)]
    if not groups:
        expr = build(op, args, place, gap)
        return alias(name, expr, place) if name else expr
    result = Group.named(name or text(Expr(op, GROUP, place, args)), place)

    def member(key: Key, op: str, place: Place) -> Expr:
        parts = [arg.member(key, place) if isinstance(arg, Group) else arg for arg in args]
        return _elementwise(op, parts, place, result.full_name(key), gap)

    result.members = {key: later(member, key, op, place) for key in groups[0].members}
    return result
