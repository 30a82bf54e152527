"""Random circuits as ASCII AIGER, and what they do by enumeration. It shares no code with the product."""

import random
from itertools import product

from checking.explicit import on_fair_cycles


class RandomCircuit:
    """Its variables are numbered at random and with gaps, and its gates are listed in any order."""

    def __init__(self, seed, liveness=True):
        rng = random.Random(seed)
        fresh = iter(rng.sample(range(2, 82, 2), 40))
        self.inputs = [next(fresh) for _ in range(rng.randint(0, 2))]
        latches = [next(fresh) for _ in range(rng.randint(1, 4))]
        known, self.gates = [*self.inputs, *latches], {}

        def pick():
            return rng.choice(known if rng.random() < 0.97 else [0]) + rng.randint(0, 1)

        def gate(a, b):
            known.append(next(fresh))
            self.gates[known[-1]] = a, b
            return known[-1]

        for _ in range(rng.randint(2, 8)):
            if rng.random() < 0.3:  # a multiplexer
                gate(gate(guard := pick(), pick()) + 1, gate(pick(), guard ^ 1) + 1)
            else:
                gate(pick(), pick())
        self.latches = {own: (pick(), rng.choice([0, 0, 0, 1, own])) for own in latches}
        self.bad = [gate(pick(), gate(pick(), pick())) for _ in range(2)]
        self.constraints = [pick() for _ in range(rng.choice([0, 0, 1, 2]))]
        self.justice = [[pick() for _ in range(rng.randint(0, 2))] for _ in range(2 * liveness)]
        self.fairness = [pick() for _ in range(rng.randint(0, liveness))]
        listed = rng.sample(list(self.gates.items()), len(self.gates))
        parts = (self.inputs, latches, [], listed, self.bad, self.constraints, self.justice, self.fairness)
        rows = [
            ["aag", 40, *map(len, parts)],
            *([literal] for literal in self.inputs),
            *([own, *rest] for own, rest in self.latches.items()),
            *([number] for number in (*self.bad, *self.constraints, *map(len, self.justice))),
            *([literal] for literals in (*self.justice, self.fairness) for literal in literals),
            *([own, *operands] for own, operands in listed),
        ]
        self.text = "".join(" ".join(map(str, row)) + "\n" for row in rows)

    def values(self, state, stimulus):
        values = {0: False, 1: True}
        for own, value in zip([*self.latches, *self.inputs], [*state, *stimulus], strict=True):
            values[own], values[own + 1] = value, not value
        for own, (a, b) in self.gates.items():
            values[own], values[own + 1] = values[a] and values[b], not (values[a] and values[b])
        return values

    def answers(self):
        """True, False, or None where there is no run to speak of."""
        starts = [(False, True) if reset > 1 else (bool(reset),) for _, reset in self.latches.values()]
        reached, edges = list(product(*starts)), []
        for state in reached:
            for stimulus in product((False, True), repeat=len(self.inputs)):
                values = self.values(state, stimulus)
                if all(values[literal] for literal in self.constraints):
                    target = tuple(values[following] for following, _ in self.latches.values())
                    edges.append((state, target, values))
                    reached += [target] * (target not in reached)

        def recur(literals):
            return bool(on_fair_cycles(edges, [lambda values, one=one: values[one] for one in literals]))

        safe = [not any(values[bad] for _, _, values in edges) if edges else None for bad in self.bad]
        fair = recur(self.fairness)
        return safe + [not recur([*self.fairness, *own]) if fair else None for own in self.justice]
