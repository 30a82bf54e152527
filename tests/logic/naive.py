"""The semantics written straight from their definitions, and generators of formulas and traces."""

import math
import operator
from functools import cache

from hypothesis import strategies as st

from falsum import Trace
from falsum.logic import formula as f

COMPARISONS = {
    "<": (operator.lt, lambda d: -d),
    "<=": (operator.le, lambda d: -d),
    ">": (operator.gt, lambda d: d),
    ">=": (operator.ge, lambda d: d),
    "==": (operator.eq, lambda d: -abs(d)),
    "!=": (operator.ne, abs),
}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "neg": operator.neg}
ARITHMETIC |= {"abs": abs, "min": min, "max": max}
INF = math.inf


def term(node, trace, i):
    if isinstance(node, f.Arithmetic) and node.operator == "prev":
        return term(node.operands[0], trace, max(i - 1, 0))
    if isinstance(node, f.Arithmetic):
        return ARITHMETIC[node.operator](*(term(operand, trace, i) for operand in node.operands))
    return float(trace[node.name][i]) if isinstance(node, f.Signal) else node.value


def semantics(trace, boolean=False, clip=False, prefix=False, dense=False):
    """A function of (formula, sample, side): the upper (1) or lower (-1) bound on the value.

    On the way down, `sign` is -1 under an odd number of negations, and `each` is set under an operator that
    needs its operand at each sample. There an unmet eventuality may still be met.
    Boolean values are signs. A lasso is read as the endless run that it stands for.
    If `dense`, each odd sample stands for the open interval between its neighbours.
    """
    size, loop, time = trace.time.size, trace.loop, trace.time.tolist()

    def state(i):
        return i if i < size else loop + (i - loop) % (size - loop)

    def ahead(i, window):
        """The samples in the window, and whether it reaches past the end."""
        if loop is not None:  # the generated formulas repeat with the loop well before this
            far = max(i + window.low, 5 * size + 16) + size
            return range(i + math.ceil(window.low), int(min(i + window.high, far)) + 1), False
        reach = window.high if window.high < INF or prefix else window.low
        inside = [j for j in range(i, size) if window.low <= time[j] - time[i] <= window.high]
        return inside, time[i] + reach > time[-1] and not clip

    def behind(i, window):
        clock = time if loop is None else range(i + 1)
        return [j for j in range(i + 1) if window.low <= clock[i] - clock[j] <= window.high]

    def between_samples(inside, near_end):
        return not inside and not clip and time[0] < near_end < time[-1]

    @cache
    def value(node, i, side, sign=1, each=False):
        def same(operand, j=i):
            return value(operand, j, side, sign, each)

        def negated(operand, j=i):
            return -value(operand, j, -side, -sign, each)

        def over(operand, samples, universal):
            return [value(operand, j, side, sign, each or universal * sign > 0) for j in samples]

        if isinstance(node, f.TimedUnary | f.TimedBinary):
            window = node.window
            if isinstance(node, f.Historically | f.Once | f.Since):
                inside, unseen = behind(i, window), False
                empty = loop is None and between_samples(inside, time[i] - window.low)
            else:
                inside, unseen = ahead(i, window)
                empty = loop is None and between_samples(inside, time[i] + window.low)
            waits = each and window.high == INF and loop is None and not clip and side == sign

        match node:
            case f.Constant(truth):
                return INF if truth else -INF
            case f.Proposition(name):
                return 1 if trace[name][state(i)] else -1
            case f.Compare(symbol, left, right):
                a, b = term(left, trace, state(i)), term(right, trace, state(i))
                test, margin = COMPARISONS[symbol]
                return (1 if test(a, b) else -1) if boolean else margin(a - b)
            case f.Named(p):
                return same(p)
            case f.Not(p):
                return negated(p)
            case f.And(operands):
                return min(map(same, operands))
            case f.Or(operands):
                return max(map(same, operands))
            case f.Implies(p, q):
                return max(negated(p), same(q))
            case f.Iff(p, q):
                return min(same(f.Implies(p, q)), same(f.Implies(q, p)))
            case f.Xor(p, q):
                return max(same(f.And((a, f.Not(b)))) for a, b in ((p, q), (q, p)))
            case f.Next(p):
                return same(p, i + 1) if loop is not None or i + 1 < size else side * INF
            case f.Previous(p):
                return same(p, i - 1) if i else -INF
            case f.Rise(p):
                return min(same(p), negated(p, i - 1) if i else INF)
            case f.Fall(p):
                return min(negated(p), same(p, i - 1) if i else -INF)
            case f.TimedUnary() if empty:
                return side * INF
            case f.Always(p):
                if waits and sign < 0 and all(truths(p, j, side, sign, each) > 0 for j in inside):
                    return -INF
                return min([*over(p, inside, 1), side * INF if unseen else INF])
            case f.Eventually(p):
                if waits and sign > 0 and all(truths(p, j, side, sign, each) < 0 for j in inside):
                    return INF
                return max([*over(p, inside, -1), side * INF if unseen else -INF])
            case f.Historically(p):
                return min(over(p, inside, 1), default=INF)
            case f.Once(p):
                return max(over(p, inside, -1), default=-INF)
            case f.Until(p, q):
                if empty:
                    before = [j for j in range(i, size) if time[j] < time[i] + window.low]
                    return min([side * INF, *over(p, before, 1)])
                best, held, reached = -INF, INF, i
                for s in inside:
                    held, reached = min([held, *over(p, range(reached, s), 1)]), s
                    on_the_way = over(p, [s], 1) if dense and s % 2 and s != i else []
                    best = max(best, min(held, *on_the_way, *over(q, [s], -1)))
                if unseen or (waits and sign > 0 and not met(node, i, side, sign, each, inside)):
                    best = max(best, min([side * INF, *over(p, range(i, size), 1)]))
                return best
            case f.Unless(p, q):
                return max(same(f.Always(p, f.Window(0, window.high))), same(f.Until(p, q, window)))
            case f.Since(p, q):
                if empty:
                    after = [j for j in range(i + 1) if time[j] > time[i] - window.low]
                    return min([side * INF, *over(p, after, 1)])
                best, held, reached = -INF, INF, i
                for s in reversed(inside):
                    held, reached = min([held, *over(p, range(s + 1, reached + 1), 1)]), s
                    on_the_way = over(p, [s], 1) if dense and s % 2 and s != i else []
                    best = max(best, min(held, *on_the_way, *over(q, [s], -1)))
                return best

    # A robustness of zero does not tell whether an eventuality was met, so the Boolean semantics does.
    truths = value if boolean else semantics(trace, True, clip, prefix, dense)

    def met(node, i, side, sign, each, inside):
        return any(
            truths(node.right, s, side, sign, each) > 0
            and all(
                truths(node.left, j, side, sign, each) > 0 for j in range(i, s + (dense and s % 2 and s != i))
            )
            for s in inside
        )

    return value


def places(node, sign=1, each=False):
    """Each subformula with the `sign` and `each` of the place where it stands."""
    yield node, sign, each
    for index, child in enumerate(node.children):
        signs = [-sign] if isinstance(node, f.Not) or (isinstance(node, f.Implies) and not index) else [sign]
        if isinstance(node, f.Iff | f.Xor | f.Rise | f.Fall):
            signs = [1, -1]
        universal = 0
        if isinstance(node, f.TimedUnary | f.TimedBinary):
            universal = -1 if index or isinstance(node, f.Eventually | f.Once) else 1
        for inner in signs:
            yield from places(child, inner, each or universal * sign > 0)


def truth(formula, trace, sample=0, **options):
    """1, -1, or 0 where the trace leaves it open."""
    value = semantics(trace, boolean=True, **options)
    return (value(formula, sample, -1) > 0) - (value(formula, sample, 1) < 0)


# Hypothesis draws a seeded generator: it is many times faster than drawing every node and sample.
generators = st.randoms(use_true_random=True)


def random_term(rng, depth=2, shifts=True):
    if depth == 0 or rng.random() < 0.6:
        return f.Signal(rng.choice("xy"))
    symbol = rng.choice([*ARITHMETIC, *["prev"] * 3 * shifts])
    operands = [random_term(rng, depth - 1, shifts)]
    if symbol not in ("abs", "neg", "prev"):
        operands.append(rng.choice([random_term(rng, depth - 1, shifts), f.Number(rng.randint(-2, 2))]))
        rng.shuffle(operands)
    return f.Arithmetic(symbol, tuple(operands))


def random_predicate(rng, shifts=True):
    if rng.random() < 0.2:
        return rng.choice([f.Proposition("p")] * 4 + [f.Constant(True), f.Constant(False)])
    one, other = (random_term(rng, shifts=shifts) for _ in range(2))
    sides = [one, f.Number(rng.randint(-2, 2)) if rng.random() < 0.7 else other]
    return f.Compare(rng.choice(list(COMPARISONS)), *sides[:: rng.choice([1, 1, -1])])


def random_state_predicate(rng):
    """Without `prev` in its terms, as a lasso needs."""
    return random_predicate(rng, shifts=False)


def random_timed_predicate(rng):
    """Often with an integral, a duration or a signal at a later time."""
    if rng.random() < 0.5:
        return random_state_predicate(rng)
    low = rng.choice([0, 0, 0.5, 1])
    window = f.Window(low, low + rng.choice([0.5, 1, 2, 3, INF]))
    condition = random_formula(rng, 1, random_state_predicate, DENSE_KINDS)
    terms = [f.Integral(random_term(rng, shifts=False), window), f.Duration(condition, window)]
    term = rng.choice([*terms, *terms, f.Later(f.Signal("x"), f.Window(low + 1, low + 1))])
    if rng.random() < 0.3:
        term = f.Arithmetic(rng.choice(["-", "*", "max"]), (term, rng.choice([f.Signal("y"), *terms])))
    return f.Compare(rng.choice(list(COMPARISONS)), term, f.Number(rng.randint(-2, 2)))


def random_proposition(rng):
    return f.Proposition(rng.choice("pqr"))


KINDS = [f.Not, f.Next, f.Previous, f.Rise, f.Fall, f.And, f.Or, f.Implies, f.Iff, f.Xor, f.Named]
KINDS += [f.Always, f.Eventually, f.Historically, f.Once, f.Until, f.Unless, f.Since] * 2
DENSE_KINDS = [kind for kind in KINDS if kind not in (f.Next, f.Previous, f.Rise, f.Fall)]  # count no samples


def random_formula(rng, depth=3, leaf=random_predicate, kinds=KINDS):
    if depth == 0 or rng.random() < 0.1:
        return leaf(rng)

    def below():
        return random_formula(rng, depth - 1, leaf, kinds)

    kind = rng.choice(kinds)
    if kind is f.Named:
        return kind(below(), f"n{rng.getrandbits(40)}")
    if issubclass(kind, f.Junction):
        return kind(tuple(below() for _ in range(rng.randint(2, 3))))
    arguments = [below(), below()] if issubclass(kind, f.Binary) else [below()]
    if issubclass(kind, f.TimedUnary | f.TimedBinary):
        low = rng.choice([0, 0, 0, 0.5, 1, 2])
        arguments.append(f.Window(low, low + rng.choice([0, 1, 1.5, 2, 3, INF, INF])))
    return kind(*arguments)


def random_signals(rng, size):
    signals = {name: [rng.randint(-3, 3) for _ in range(size)] for name in "xy"}
    for name in "pqr":
        share = rng.choice([0.15, 0.5, 0.85])
        signals[name] = [rng.random() < share for _ in range(size)]
    return signals


def random_trace(rng, longest=14):
    """On an even grid, or an uneven one with repeated stamps."""
    steps = rng.choice([[1], [0.5], [0, 0.25, 0.5, 1, 2.5]])
    time = [rng.choice([0, 0, 7, -2])]
    for _ in range(rng.randrange(longest)):
        time.append(time[-1] + rng.choice(steps))
    return Trace(time, random_signals(rng, len(time)))


def random_lasso(rng):
    size = rng.randint(1, 5)
    return Trace(range(size), random_signals(rng, size), loop=rng.randrange(size))
