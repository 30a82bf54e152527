"""For systems with state: explores toward new replies, learns an automaton, and tries its counterexamples."""

from dataclasses import replace

import numpy as np

from falsum.errors import FalsumError
from falsum.logic.structure import fits_lassos
from falsum.logic.trace import Trace
from falsum.plurals import counted
from falsum.search.strategy import Observation, Problem, Proposal, Strategy
from falsum.surrogates.automata.commands import Commands
from falsum.surrogates.automata.explorer import Cost
from falsum.surrogates.automata.learner import Learner
from falsum.surrogates.automata.refuting import Guess
from falsum.surrogates.automata.replies import Reader
from falsum.surrogates.automata.trials import Trials

TABLE = "replies"  # the field of a digest
_FIRST_ERA = 25  # whole runs' worth of steps with one setting of the parameters
_ERA_GROWTH = 1.3


class Exploration:
    """What all requirements of a search share. Each asks it in turn, and tells it of every run."""

    def __init__(self, problem: Problem, rng: np.random.Generator, eras: bool) -> None:
        self.space, self.rng = problem.space, rng
        self.commands = Commands(problem.space, rng)
        requirements = problem.requirements or (problem.formula,)
        self.reader = Reader(self.commands, requirements)
        fit = all(fits_lassos(formula, problem.space.step) for formula in requirements)
        self._shows_loops = problem.shows_loops and fit and self.commands.exact
        self._cost = Cost.RUNS
        if problem.stepped and problem.counts_steps:
            self._cost = Cost.NEW_STEPS if problem.snapshots else Cost.STEPS
        self.parameters = _middle(problem)
        varies = eras and any(one.low < one.high for one in problem.space.parameters.values())
        self._era = self._left = _FIRST_ERA * len(self.commands.ticks) if varies else np.inf
        self.learner = Learner(self.commands, self._cost, rng)
        self.trials = Trials(self.commands, self.reader, requirements)
        self._words: dict[int, np.ndarray] = {}  # by the proposal's id
        self._told: int | None = None
        self._digested: tuple[Trace, np.ndarray] | None = None

    def ask(self) -> Proposal:
        if self._left <= 0:
            self._next_era()
        loop = None
        if guess := self.trials.next(self.learner):
            origin, word, loop = "automaton", *self._trial(guess)
        else:
            origin, word = self.learner.explorer.propose()
        proposal = Proposal(replace(self.commands.stimulus(word, self.parameters), loop=loop), origin)
        self._words[proposal.id] = word
        self._left -= len(word) if self._cost is Cost.RUNS else 1
        return proposal

    def _trial(self, guess: Guess) -> tuple[np.ndarray, tuple[int, int] | None]:
        """A lasso is unrolled to the horizon, and the simulation is told where its state should repeat."""
        word, stem = guess
        if stem is None:
            return self.learner.explorer.completed(word), None
        unrolled = np.append(word[:stem], np.resize(word[stem:], len(self.commands.ticks) - stem))
        return unrolled, (stem, len(word) - stem) if self._shows_loops else None

    def _next_era(self) -> None:
        """Other parameters make another machine."""
        space = self.space
        self.parameters = dict(space.decode(self.rng.random(space.dimension())).parameters)
        self._era = self._left = self._era * _ERA_GROWTH
        self.learner = Learner(self.commands, self._cost, self.rng)
        self.trials.start_again()

    def digest(self, trace: Trace) -> np.ndarray:
        if self._digested is None or self._digested[0] is not trace:
            table = self.reader.table(trace)
            digest = np.zeros((), [(TABLE, table.dtype, table.shape)])
            digest[TABLE] = table
            self._digested = trace, digest
        return self._digested[1]

    def tell(self, observation: Observation) -> None:
        proposal, digest = observation.proposal, observation.digest
        if proposal.id == self._told:
            return
        # The word that was meant, since a repair of its inputs is part of what the system does with it.
        self._told, word = proposal.id, self._words.pop(proposal.id, None)
        has_table = digest is not None and TABLE in (digest.dtype.names or ())
        if word is None and has_table:
            word = self.commands.word(proposal.stimulus)
        if word is None or proposal.stimulus.parameters != self.parameters:
            return
        if digest is not None and has_table:
            self.learner.add(word, digest[TABLE], bool(observation.stopped))
        elif observation.failure is not None:
            self.learner.add_failure(word)


def _middle(problem: Problem) -> dict[str, float]:
    """Each parameter's nominal value, or else the middle of its range."""
    space = problem.space
    middle = dict(space.decode(np.full(space.dimension(), 0.5)).parameters)
    for name, rules in space.parameters.items():
        if rules.nominal is not None and (not rules.choices or rules.nominal in rules.choices):
            middle[name] = float(np.clip(rules.number(name, rules.nominal), rules.low, rules.high))
    return middle


class Automata(Strategy):
    """With `eras`, it goes on to other values of the parameters from time to time."""

    def __init__(self, problem: Problem, rng: np.random.Generator, eras: bool = True) -> None:
        super().__init__(problem, rng)
        if not problem.space.inputs:
            raise FalsumError("An automaton is learned from inputs over time, and this model has none.")
        if Exploration not in problem.shared:
            problem.shared[Exploration] = Exploration(problem, rng, eras)
        self.exploration: Exploration = problem.shared[Exploration]

    def ask(self) -> Proposal:
        return self.exploration.ask()

    def explored(self) -> str:
        learner = self.exploration.learner
        if not learner.explorer.size:
            return ""
        outputs = counted(len(learner.replies.rows) - 1, "distinct output")
        states = counted(learner.explorer.machine().states, "state")
        return f"The runs showed {outputs} and suggest an automaton of {states}, which proves nothing."

    def digest(self, trace: Trace) -> np.ndarray:
        return self.exploration.digest(trace)

    def tell(self, observation: Observation) -> None:
        if observation.violated:
            self.exploration.trials.close(self.problem.formula)
        self.exploration.tell(observation)


STRATEGY = Automata
