"""Gives values to the variables that the cone of influence left out of a counterexample."""

from dataclasses import replace

from falsum.checking.engines.sat.solver import SECOND_OPINION, Solver
from falsum.checking.system import TransitionSystem, Valuation, Witness

_EXTRA_STEPS = 64  # that a lasso may grow by, while the other variables settle into its loop


class Completion:
    """What was left out never blocks, so every step has a completion."""

    def __init__(self, system: TransitionSystem) -> None:
        self.system = system
        self._start, self._step = (
            Solver(system.circuit, system.state_bits, SECOND_OPINION) for _ in range(2)
        )
        self._start.require(system.init)
        self._step.require(system.trans)

    def _solve(self, solver: Solver, *frames: Valuation) -> list[Valuation] | None:
        system = self.system
        known = [
            solver.literal(bit if value else -bit, k)
            for k, valuation in enumerate(frames)
            for bit, value in valuation.items()
        ]
        if not solver.solve(known):
            return None
        model = solver.model()
        return [
            solver.valuation(model, bits, k) for k, bits in enumerate((system.input_bits, system.state_bits))
        ]

    def __call__(self, run: Witness, first: Valuation | None = None) -> Witness:
        system, state_bits = self.system, set(self.system.state_bits)

        def split(valuation: Valuation) -> tuple[Valuation, Valuation]:
            state = {bit: value for bit, value in valuation.items() if bit in state_bits}
            return state, {bit: valuation[bit] for bit in system.input_bits if bit in valuation}

        parts = [split(valuation) for valuation in run.states]
        if first is None:
            self._start.solve([self._start.literal(b if on else -b) for b, on in parts[0][0].items()])
            first = self._start.valuation(self._start.model(), system.state_bits, 0)
        states, inputs, positions = [split(first)[0]], [], [0]
        loop = None
        extra = 0 if run.branches or run.unshown else _EXTRA_STEPS  # each turn would need them again
        while loop is None and len(states) <= len(parts) + extra:
            position = positions[-1] + 1 if positions[-1] + 1 < len(parts) else run.loop
            if position is None:
                break
            source = states[-1] | parts[positions[-1]][1]
            for head in [k for k, earlier in enumerate(positions) if earlier == position]:
                if found := self._solve(self._step, source, states[head]):
                    loop = head
                    break
            else:
                found = self._solve(self._step, source, parts[position][0])
                if found is None:
                    raise AssertionError("a step of a counterexample has no completion")
                states.append(found[1])
                positions.append(position)
            inputs.append(found[0])
        whole = [state | more for state, more in zip(states, [*inputs, {}], strict=False)]
        closing = None
        if run.loop is not None and loop is None:
            whole, closing, loop = whole[: len(parts)], states[len(parts)], run.loop
        return replace(
            run,
            states=whole,
            loop=loop,
            closing=closing,
            labels={
                formula: [truths[k] for k in positions[: len(whole)]]
                for formula, truths in run.labels.items()
            },
            branches=[(step, f, truth, self(branch, whole[step])) for step, f, truth, branch in run.branches],
        )
