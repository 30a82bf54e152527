"""Proves `AG EF p` by one sequence of choices that leads to p from every state, reachable or not.

A reset is such a sequence. One solver proposes a sequence that works for some sample states, and another
looks for a state from which it fails, which becomes the next sample.
"""

from collections.abc import Generator, Iterator, Sequence

from falsum.checking.circuit import FALSE, TRUE
from falsum.checking.engines.progress import Progress
from falsum.checking.engines.sat.latches import Latches
from falsum.checking.engines.sat.problem import Safety
from falsum.checking.engines.sat.solver import MAIN, SECOND_OPINION, Solver
from falsum.checking.system import Answer, Goal, TransitionSystem, Valuation
from falsum.checking.tableau import Tableau, condition, home_of

NAME = "homing"
# Tried in turn: how many different choices, and for how many steps each is held. Held choices flush
# delays, and what works for a few samples then tends to work for all states.
_SHAPES = ((1, 2), (2, 4), (3, 5), (4, 8), (6, 1), (4, 16), (8, 8), (24, 1))
_MOST_SAMPLES = 12  # for one shape: where more are needed, a longer sequence is easier to find


def by_homing(system: TransitionSystem, goal: Goal, progress: Progress) -> Iterator[Answer | None]:
    """`system` is the goal's slice, in which every state must start a fair path."""
    home = home_of(goal)
    assert home is not None
    latches = Latches(Safety(goal, system, Tableau(), condition(system.circuit, goal.atoms, home), False))
    samples: list[Valuation] = []
    for phases, held in _SHAPES:
        length = phases * held
        if progress.depth is not None and length > progress.depth:
            continue
        if (yield from _Search(latches, phases, held).succeeds(samples)):
            how = f"the same {length} choices lead there from every state"
            yield Answer(goal.key, True, NAME, how)
            return


class _Search:
    """`latches.bad` is the condition to reach."""

    def __init__(self, latches: Latches, phases: int, held: int) -> None:
        self.latches, self.circuit = latches, latches.circuit.fork()
        different = [{node: self.circuit.new_bit() for node in latches.inputs} for _ in range(phases)]
        self.choices = [chosen for chosen in different for _ in range(held)]
        self.gates = self.circuit.cone([latches.bad, *latches.nexts.values()])
        self.bits = latches.problem.state_bits

    def arrives(self, start: dict[int, int], choices: Sequence[dict[int, int]]) -> int:
        """That the condition holds at some step from `start`, which gives a literal for each latch."""
        latches, state, arrived = self.latches, start | self.latches.under_way, FALSE
        for chosen in choices:
            there, *nexts = self.circuit.copies(
                [latches.bad, *latches.nexts.values()], state | chosen, self.gates
            )
            state, arrived = dict(zip(latches.nexts, nexts, strict=True)), self.circuit.either(arrived, there)
        return arrived

    def succeeds(self, samples: list[Valuation]) -> Generator[None, None, bool]:
        proposer = Solver(self.circuit)
        # Choices stay false unless a sample needs them, which keeps chance out of the proposals.
        quiet = [*dict.fromkeys(proposer.literal(-c) for step in self.choices for c in step.values())]
        fresh = samples[-2:]  # the last ones defeated the shape before
        for _ in range(_MOST_SAMPLES):
            for sample in fresh:
                proposer.require([self.arrives(_constants(sample), self.choices)])
            calm = quiet
            while not (yield from proposer.decide(calm)):
                if not (core := proposer.core()):
                    return False
                needed = max(core, key=calm.index)
                calm = [literal for literal in calm if literal != needed]
            model = proposer.model()
            values = [_constants(proposer.valuation(model, step.values(), 0)) for step in self.choices]
            fixed = [
                {node: known[choice] for node, choice in step.items()}
                for step, known in zip(self.choices, values, strict=True)
            ]
            misses = self.circuit.both(self.latches.typed, -self.arrives({}, fixed))
            for library in (MAIN, SECOND_OPINION):
                critic = Solver(self.circuit, name=library)
                if (yield from critic.decide([critic.literal(misses)])):
                    fresh = [critic.valuation(critic.model(), self.bits, 0)]
                    samples += fresh
                    break
            else:
                return True
            yield
        return False


def _constants(valuation: Valuation) -> dict[int, int]:
    return {node: TRUE if value else FALSE for node, value in valuation.items()}
