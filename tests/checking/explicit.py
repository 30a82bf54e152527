"""An explicit-state model checker, by the textbook definitions. It knows no circuit, BDD or SAT solver."""

import math
from copy import copy
from itertools import count, product

from falsum.checking.frontends.smv.interpreter import AFTER, Interpreter
from falsum.logic import formula as f

END = "(end)"  # marks the step by which a state with no successor repeats


def components(edges):
    """The strongly connected components that have a cycle, each as its inner edges (Kosaraju)."""
    forward, backward = {}, {}
    for source, target, _ in edges:
        forward.setdefault(source, set()).add(target)
        backward.setdefault(target, set()).add(source)
    finished, seen = [], set()
    for root in forward:
        stack = [(root, False)]
        while stack:
            node, done = stack.pop()
            if done:
                finished.append(node)
            elif node not in seen:
                seen.add(node)
                stack += [(node, True), *((child, False) for child in forward.get(node, ()))]
    leader = {}
    for root in reversed(finished):
        stack = [root]
        while stack:
            if (node := stack.pop()) not in leader:
                leader[node] = root
                stack += backward.get(node, ())
    inner = {}
    for edge in edges:
        if leader[edge[0]] == leader[edge[1]]:
            inner.setdefault(leader[edge[0]], []).append(edge)
    return inner.values()


def on_fair_cycles(edges, justice, compassion=()):
    """Constraints are functions of an edge's label."""
    found = set()
    for inner in components(edges):
        labels = [label for _, _, label in inner]
        unanswered = [p for p, q in compassion if any(map(p, labels)) and not any(map(q, labels))]
        if unanswered:
            found |= on_fair_cycles([e for e in inner if not unanswered[0](e[2])], justice, compassion)
        elif all(any(map(constraint, labels)) for constraint in justice):
            found |= {source for source, _, _ in inner}
    return found


def unfolded(node):
    """The same LTL formula in Not, And, Next, Previous and unbounded Until and Since."""
    parts = [unfolded(child) for child in node.children]

    def either(a, b):
        return f.Not(f.And((f.Not(a), f.Not(b))))

    match node:
        case f.Or():
            return f.Not(f.And(tuple(map(f.Not, parts))))
        case f.Implies():
            return either(f.Not(parts[0]), parts[1])
        case f.Iff() | f.Xor():
            same = either(f.And(tuple(parts)), f.And(tuple(map(f.Not, parts))))
            return same if isinstance(node, f.Iff) else f.Not(same)
        case f.Always() | f.Historically():
            dual = f.Eventually if isinstance(node, f.Always) else f.Once
            return f.Not(unfolded(dual(f.Not(node.operand), node.window)))
        case f.Eventually() | f.Once() if node.window == f.UNBOUNDED:
            return (f.Until if isinstance(node, f.Eventually) else f.Since)(f.Constant(True), parts[0])
        case f.Eventually() | f.Once():
            shift, result = f.Next if isinstance(node, f.Eventually) else f.Previous, parts[0]
            for step in reversed(range(int(node.window.high))):
                result = either(parts[0], shift(result)) if step >= node.window.low else shift(result)
            return result
    return node.with_children(parts)


class Explicit:
    def __init__(self, model):
        self.model, self.interpreter = model, Interpreter()

        def valuations(names):
            return [
                dict(zip(names, row, strict=True))
                for row in product(*(model.variables[n].values for n in names))
            ]

        everything = valuations([name for name in model.variables if name not in model.inputs])
        states = [state for state in everything if self.obeys(model.always, model.invar, dict(state), state)]
        layer = self.initial = {
            k for k, s in enumerate(states) if self.obeys(model.initially, model.init, dict(s), s)
        }
        self.states, self.reachable, self.edges, self.diameter = states, set(layer), [], 0
        while layer:
            self.diameter += 1
            for source, inputs, target in product(layer, valuations(model.inputs), range(len(states))):
                step = states[source] | inputs | {AFTER: dict(states[target])}
                if self.obeys(model.subsequently, model.trans, step, states[target]):
                    self.edges.append((source, target, step))
            layer = {target for _, target, _ in self.edges} - self.reachable
            self.reachable |= layer
        self.dead_ends = self.reachable - {source for source, _, _ in self.edges}
        self.compassion = [(self.test(p), self.test(q)) for p, q in model.compassion]
        self.justice = [self.test(expr) for expr in model.justice]
        self.fair = self.globally(self.reachable)

    def obeys(self, assigned, conditions, scope, state):
        allowed = all(self.interpreter.allows(expr, scope, state[name]) for name, expr in assigned.items())
        return allowed and all(self.interpreter.value(expr, scope) for expr in conditions)

    def test(self, expr):
        return lambda frame: self.interpreter.value(expr, frame)

    def before(self, targets):
        return {source for source, target, _ in self.edges if target in targets}

    def until(self, left, right):
        while more := (left & self.before(right)) - right:
            right = right | more
        return right

    def globally(self, inside):
        edges = [edge for edge in self.edges if edge[0] in inside and edge[1] in inside]
        return self.until(inside, on_fair_cycles(edges, self.justice))

    def verdict(self, prop):
        """NuSMV's answer, or None where that rests on having no behaviour or on ignoring a deadlock."""
        answer = self.answer(prop)
        if answer is False:
            return False
        has_fair_path = on_fair_cycles(self.edges, self.justice, self.compassion)
        if not self.initial or (prop.logic != "INVAR" and not has_fair_path):
            return None
        if prop.logic in ("CTL", "LTL") and self.dead_ends and not self.with_ends_repeating().answer(prop):
            return None
        return answer

    def with_ends_repeating(self):
        other, inputs = copy(self), self.model.inputs
        other.edges = self.edges + [
            (
                k,
                k,
                self.states[k]
                | dict(zip(inputs, row, strict=True))
                | {AFTER: dict(self.states[k]), END: True},
            )
            for k in self.dead_ends
            for row in product(*(self.model.variables[name].values for name in inputs))
        ]

        def or_ended(test):
            return lambda step: END in step or test(step)

        other.justice = [*map(or_ended, self.justice)]
        other.compassion = [(p, or_ended(q)) for p, q in self.compassion]
        other.fair = other.globally(other.reachable)
        return other

    def answer(self, prop):
        if prop.logic == "INVAR":
            about_steps = prop.conditions[0].about_steps
            frames = (
                [step for _, _, step in self.edges]
                if about_steps
                else [dict(self.states[k]) for k in self.reachable]
            )
            return all(map(self.test(prop.conditions[0]), frames))
        if prop.logic == "LTL":
            return self.ltl(unfolded(prop.formulas[0]), prop.atoms)
        sets = [self.ctl(formula, prop.atoms) for formula in prop.formulas]
        if prop.logic == "CTL":
            return self.initial & self.fair <= sets[0]
        if prop.logic == "MAX" and not all(sets):
            return "undefined"
        current, final = sets
        for steps in count():
            if (current & final) if prop.logic == "MIN" else current <= final:
                return steps
            if steps > len(self.states):
                return "infinity"
            current = {target for source, target, _ in self.edges if source in current - final} & self.fair

    def ctl(self, node, atoms):
        fair = self.fair
        match node:
            case f.Constant(value):
                return fair if value else set()
            case f.Proposition(name):
                return {k for k in fair if self.interpreter.value(atoms[name], dict(self.states[k]))}
            case f.AllPaths(path) | f.SomePath(path):
                return self.quantified(
                    isinstance(node, f.SomePath), path, [self.ctl(c, atoms) for c in path.children]
                )
        parts = [self.ctl(child, atoms) for child in node.children]
        meaning = {
            f.Not: lambda v: not v[0], f.And: all, f.Or: any, f.Implies: lambda v: v[0] <= v[1],
            f.Iff: lambda v: v[0] == v[1], f.Xor: lambda v: v[0] != v[1],
        }[type(node)]  # fmt: skip
        return {k for k in fair if meaning([k in part for part in parts])}

    def quantified(self, exists, path, parts):
        fair = self.fair
        if isinstance(path, f.Always):
            return fair - self.quantified(
                not exists, f.Eventually(path.operand, path.window), [fair - parts[0]]
            )
        left, right = parts if len(parts) == 2 else (fair, parts[0])
        if exists and isinstance(path, f.Next):
            left = left - self.dead_ends
        window = getattr(path, "window", f.Window(1, 1))
        if window.high == math.inf and exists:
            return self.until(left, right)
        if window.high == math.inf:
            return fair - self.until(fair - right, fair - left - right) - self.globally(fair - right)
        result = right
        for step in reversed(range(int(window.high))):
            later = self.before(result) if exists else fair - self.before(fair - result)
            result = (left & later) | (right if step >= window.low else set())
        return result

    def ltl(self, formula, atoms):
        """Lichtenstein and Pnueli: a state guesses which temporal subformulas hold in it."""
        parts = list(dict.fromkeys(reversed(list(f.subformulas(formula)))))  # children first
        number = {part: k for k, part in enumerate(parts)}
        operands = [[number[child] for child in part.children] for part in parts]
        future = [k for k, part in enumerate(parts) if isinstance(part, f.Next | f.Until)]
        past = [k for k, part in enumerate(parts) if isinstance(part, f.Previous | f.Since)]
        carried = [
            operands[k][0] if isinstance(part, f.Next | f.Previous) else k for k, part in enumerate(parts)
        ]

        def truths(step, carry):
            values = []
            for k, part in enumerate(parts):
                given = [values[j] for j in operands[k]]
                match part:
                    case f.Constant(value):
                        values.append(value)
                    case f.Proposition(name):
                        values.append(self.interpreter.value(atoms[name], step))
                    case f.Not() | f.And():
                        values.append(all(given) == isinstance(part, f.And))
                    case f.Next() | f.Previous():
                        values.append(carry[k])
                    case _:
                        values.append(given[1] or (given[0] and carry[k]))
            return values

        leaving, options = {}, {}
        for source, target, step in self.edges:
            leaving.setdefault(source, []).append((target, step))

        def moves(state, memory):
            if (state, memory) not in options:
                options[state, memory] = by_need = {}
                for (target, step), guess in product(
                    leaving.get(state, ()), product((False, True), repeat=len(future))
                ):
                    values = truths(step, dict(zip([*future, *past], guess + memory, strict=True)))
                    after = target, guess, tuple(values[carried[k]] for k in past)
                    by_need.setdefault(tuple(values[carried[k]] for k in future), []).append(
                        (after, (step, values))
                    )
            return options[state, memory]

        first = [
            move for k in self.initial for group in moves(k, (False,) * len(past)).values() for move in group
        ]
        waiting = list({after for after, (_, values) in first if not values[-1]})
        seen, edges = set(waiting), []
        for node in waiting:
            for after, label in moves(node[0], node[2]).get(node[1], ()):
                edges.append((node, after, label))
                if after not in seen:
                    seen.add(after)
                    waiting.append(after)

        def of_step(test):
            return lambda label: test(label[0])

        justice = [*map(of_step, self.justice)]
        justice += [
            lambda label, k=k: not label[1][k] or label[1][operands[k][1]]
            for k in future
            if len(operands[k]) == 2
        ]
        compassion = [(of_step(p), of_step(q)) for p, q in self.compassion]
        return not on_fair_cycles(edges, justice, compassion)
