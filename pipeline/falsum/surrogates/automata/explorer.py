"""Words that lead to replies and states not yet seen."""

from enum import Enum
from typing import NamedTuple

import numpy as np

from falsum.surrogates.automata.conformance import Tests
from falsum.surrogates.automata.machine import Machine
from falsum.surrogates.automata.merging import merged
from falsum.surrogates.automata.novelty import Knowledge, best_steps, continued, learn
from falsum.surrogates.automata.replies import MOST_REPLIES, STOPPED
from falsum.surrogates.automata.tree import known_replies, path
from falsum.surrogates.sampling import weighted_index

# Each kind of move finds what the others miss, so each gets a fixed share of the cost.
SHARES = {"unseen": 4.0, "conformance": 4.0, "wandering": 1.0, "pumping": 1.0}
_DRAWN, _NEWEST, _RUNNERS_UP = 16, 4, 12  # contexts that compete: of each level, and from the last time
_LUCK = 0.15  # the spread of the random factor on each command's promise
_DEPTH_PENALTY = 0.5  # on a step at the very end of a run, after which nothing more can be tried
_REPLAY = 0.3  # the cost of a step on the way back to a node; below 1, since more steps will follow there
_WANDER = 3  # random commands after a landmark
_LONGEST_CYCLE = 4
_OWN_CYCLE = 0.25  # how often the cycle that is pumped is the one that led to the landmark
_MERGING_WORK = 100_000  # that each run pays for: about a millisecond
_GROWTH = 1.05  # of the tree, before it is merged again


class Cost(Enum):
    """What exploring should spend little of."""

    RUNS = "runs"
    STEPS = "steps"  # a run is paid from its start, unless it extends the one before
    NEW_STEPS = "new steps"  # with snapshots, a beginning is paid once


class Move(NamedTuple):
    kind: str
    word: np.ndarray


class Explorer:
    """Of a system with so many `commands`, in runs of at most `length` steps."""

    def __init__(self, commands: int, length: int, cost: Cost, rng: np.random.Generator) -> None:
        self.commands, self.length, self.cost, self.rng = commands, length, cost, rng
        self.known = Knowledge.empty(commands, MOST_REPLIES)
        self.known.trap[STOPPED] = True
        self._spent = dict.fromkeys(SHARES, 0.0)  # divided by its share
        self._kind = "wandering"  # of the latest move
        self._latest = 0  # the node at which the latest run ended
        self._runners_up = np.zeros(1, np.int32)
        self._tests: Tests | None = None
        self._merged_size, self._credit = 0, 0.0

    @property
    def size(self) -> int:
        """The distinct steps that are remembered."""
        return int(self.known.tree.size[0]) - 1

    def add(self, word: np.ndarray, replies: np.ndarray) -> None:
        self._latest = max(learn(self.known, word, replies), 0)
        self._credit = min(self._credit + _MERGING_WORK, 0)

    def machine(self) -> Machine:
        """One that agrees with all runs so far, unless they disagree with each other."""
        if self._tests is None or self._merged_size != self.size:
            known = self.known
            machine, work = merged(known.tree, self.commands, known.trap & (known.left == 0))
            self._tests = Tests(machine, self.length, known.reliability(), known.trap)
            self._merged_size, self._credit = self.size, self._credit - work
        return self._tests.machine

    def propose(self) -> Move:
        word, is_live = self._go_on() if self.cost is Cost.STEPS else None, True
        if word is None:
            self._kind, is_live = min(SHARES, key=self._spent.__getitem__), False
            word = self.completed(self._begin(self._kind))
        if self.cost is Cost.RUNS or is_live:
            paid = 1
        else:
            paid = len(word) - (self.cost is Cost.NEW_STEPS) * len(known_replies(self.known.tree, word))
        self._spent[self._kind] += max(paid, 1) / SHARES[self._kind]
        return Move(self._kind, word)

    def completed(self, start: np.ndarray) -> np.ndarray:
        """A whole run if runs count. Otherwise just long enough to show something new."""
        start = start[: self.length]
        if self.cost is not Cost.RUNS and len(known_replies(self.known.tree, start)) < len(start):
            return start
        word = continued(self.known, start, self.rng.random(self.length))
        return word if self.cost is Cost.RUNS else word[: len(known_replies(self.known.tree, word)) + 1]

    def _begin(self, kind: str) -> np.ndarray:
        if not self.size:  # one long run shows at once if there is a trap
            return self.rng.integers(self.commands, size=self.length)
        if kind == "unseen":
            return self._step_at(*self._most_promising())
        if kind == "conformance":
            if self._tests is None or (self._credit == 0 and self.size > _GROWTH * self._merged_size):
                self.machine()
            assert self._tests
            return self._tests.draw(self.rng)
        way = self._way_to_landmark()
        return np.append(way, self._random_commands(_WANDER) if kind == "wandering" else self._cycles(way))

    def _go_on(self) -> np.ndarray | None:
        """One more step of the latest run, unless it pays to start again."""
        node, command = self._most_promising()
        return self._step_at(node, command) if node and node == self._latest else None

    def _step_at(self, node: int, command: int) -> np.ndarray:
        return np.append(path(self.known.tree, node)[0], command)

    def _most_promising(self) -> tuple[int, int]:
        """A node and a command. Only some nodes compete, so this takes no longer as they grow in number."""
        contexts, rng = self.known.contexts, self.rng
        counts = contexts.counts[:, None]
        drawn = (rng.random((len(counts), _DRAWN)) * counts).astype(int)
        newest = np.maximum(counts - 1 - np.arange(_NEWEST), 0)
        members = np.take_along_axis(contexts.members, np.hstack([drawn, newest]), axis=1)
        nodes = np.unique(np.concatenate([contexts.node[members.ravel()], self._runners_up, [self._latest]]))
        depths = self.known.tree.depth[nodes]
        commands, promises = best_steps(self.known, nodes, np.exp(_LUCK * rng.gumbel(size=self.commands)))
        promises *= (depths < self.length) * (1 - _DEPTH_PENALTY * depths / self.length)
        if self.cost is Cost.STEPS:
            promises /= 1 + _REPLAY * (depths + 1) * (nodes != self._latest)
        order = np.argsort(-promises, kind="stable")
        self._runners_up = nodes[order[:_RUNNERS_UP]]
        return int(nodes[order[0]]), int(commands[order[0]])

    def _way_to_landmark(self) -> np.ndarray:
        """The shortest known word that ends with some rare exchange."""
        contexts, tree = self.known.contexts, self.known.tree
        exchanges = contexts.members[1, : contexts.counts[1]]
        nodes = contexts.node[exchanges]
        is_open = (tree.depth[nodes] < self.length) & (~self.known.trap[tree.reply[nodes]] | (nodes == 0))
        weights = is_open / (1.0 + contexts.visits[exchanges]) ** 1.5
        weights[0] = weights[1:].max(initial=0) / 4 or 1  # the start is never visited, but is not rare
        return path(tree, int(nodes[weighted_index(self.rng, weights)]))[0]

    def _random_commands(self, count: int) -> np.ndarray:
        chances = self.known.reliability()
        return self.rng.choice(self.commands, count, p=chances / chances.sum())

    def _cycles(self, way: np.ndarray) -> np.ndarray:
        """A few commands over and over, since counters and timers show nothing until they run out."""
        rng, room = self.rng, self.length - len(way)
        period = min(rng.geometric(0.5), _LONGEST_CYCLE)
        cycle = way[-period:] if len(way) and rng.random() < _OWN_CYCLE else self._random_commands(period)
        return np.resize(cycle, room if rng.random() < 0.5 else rng.integers(room) + 1)
