"""Follows the causes of a violation in a finite-state run back to the values that the model left free."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from heapq import heappop, heappush
from itertools import count, groupby
from typing import TYPE_CHECKING, NamedTuple

from falsum.logic import formula as f

if TYPE_CHECKING:
    from falsum.checking.result import Origin, PropertyResult
    from falsum.logic.explanation import Explanation

MOST_LINES = 24  # of a chain: a screenful
MOST_FREE = 8  # of those lines are kept for free values, however far back they lie
MOST_FOLLOWED = 200  # values, each of which costs an evaluation of its rule
MOST_ROOTS = 8  # steps of one cause
MOST_VALUES = 4  # on one line

Point = tuple[str, int]  # a signal's name and a step


class Link(NamedTuple):
    """All the values that one rule gave to one signal."""

    name: str
    values: str  # such as "0 at step 1, 5 at steps 2 to 4"
    rule: str
    line: int | None
    free: bool


class Chain(NamedTuple):
    title: str
    links: tuple[Link, ...]  # each before those that decided it
    complete: bool


def chains(result: PropertyResult, explanation: Explanation) -> tuple[Chain, ...]:
    """One for the causes where they begin, and one for those that last through the loop."""
    trace = explanation.trace
    if result.origin_of is None or result.formula is None:
        return ()
    assigned = set(f.subformulas(result.formula))  # a quantified subformula has no assignment
    loop = range(trace.time.size if trace.loop is None else trace.loop, trace.time.size)
    beginning: list[Point] = []
    lasting: list[Point] = []
    for cause in sorted(explanation.causes, key=lambda cause: (cause.premise, -cause.intervals[0, 0])):
        if cause.predicate in assigned and (names := f.signal_names(cause.predicate)):
            steps = [step for first, last in cause.intervals.tolist() for step in range(first, last + 1)]
            if loop and set(loop) <= set(steps):
                # In its second round, the loop's start follows from its end and not from the way into it.
                lasting += [(names[0], step + len(loop)) for step in loop[:MOST_ROOTS]]
                steps = steps[:1]
            beginning += [(names[0], step) for step in (*steps[: MOST_ROOTS - 1], steps[-1])]
    first = _Graph(result.origin_of, beginning, ())
    later = _Graph(result.origin_of, lasting, first.origins)
    found = first.chain("Where the values came from", loop), later.chain("Why it stays so in the loop", loop)
    return tuple(chain for chain in found if chain.links)


class _Graph:
    """What decided the `roots`, and what decided that, as far as the `known` points."""

    def __init__(
        self, origin_of: Callable[[str, int], Origin], roots: Sequence[Point], known: Collection[Point]
    ) -> None:
        self.roots = roots
        self.origins: dict[Point, Origin] = {}
        self.reader: dict[Point, Point | None] = {}  # through which each was first reached
        # Signals that were met less often go first, so that a long count does not use up the work.
        self.waiting: list[tuple[int, int, Point]] = []
        met, order = Counter[str](), count()

        def reach(points: Sequence[Point], reader: Point | None) -> None:
            for point in points:
                if point not in self.reader and point not in known:
                    self.reader[point] = reader
                    heappush(self.waiting, (met[point[0]], next(order), point))
                    met[point[0]] += 1

        reach(roots, None)
        while self.waiting and len(self.origins) < MOST_FOLLOWED:
            point = heappop(self.waiting)[-1]
            self.origins[point] = origin_of(*point)
            reach(self.origins[point].reads, point)

    def chain(self, title: str, loop: range) -> Chain:
        """Where there is no room for all, the free values and the ways to them are kept."""
        groups: dict[tuple[str, str], list[Origin]] = defaultdict(list)
        for origin in self._depth_first():
            if not origin.restates:
                groups[origin.name, origin.rule].append(origin)
        free = {self._group(point): point for point, origin in self.origins.items() if origin.free}
        ends = list(free)[:MOST_FREE]
        ways = [self._group(point) for end in ends for point in self._way_to(free[end])]
        ranked = dict.fromkeys([*ends, *ways, *map(self._group, self.origins)])
        kept = [group for group in ranked if group in groups][:MOST_LINES]
        links = tuple(_link(origins, loop) for group, origins in groups.items() if group in kept)
        return Chain(title, links, len(links) == len(groups) and not self.waiting)

    def _group(self, point: Point) -> tuple[str, str]:
        return point[0], self.origins[point].rule

    def _way_to(self, end: Point) -> list[Point]:
        way = [end]
        while reader := self.reader[way[-1]]:
            way.append(reader)
        return way[::-1]

    def _depth_first(self) -> Iterator[Origin]:
        unseen, waiting = dict(self.origins), list(reversed(self.roots))
        while waiting:
            if origin := unseen.pop(waiting.pop(), None):
                yield origin
                waiting += reversed(origin.reads)


def _link(origins: list[Origin], loop: range) -> Link:
    values = sorted({o.step - len(loop) * (o.step >= loop.stop): o.value for o in origins}.items())
    spans = []
    for (value, _), run in groupby(enumerate(values), lambda pair: (pair[1][1], pair[1][0] - pair[0])):
        first, *more = (step for _, (step, _) in run)
        spans.append(f"{value} at steps {first} to {more[-1]}" if more else f"{value} at step {first}")
    if len(spans) > MOST_VALUES:
        spans[1 : 2 - MOST_VALUES] = ["..."]
    one = origins[0]
    return Link(one.name, ", ".join(spans), one.rule, one.line, one.free)
