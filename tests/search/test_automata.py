import itertools

import numpy as np
import pytest

import falsum
from falsum.inputs.feasibility import Feasibility
from falsum.search.problems import problems_of
from falsum.surrogates.automata.commands import Commands
from falsum.surrogates.automata.explorer import Cost, Explorer
from falsum.surrogates.automata.machine import Machine
from falsum.surrogates.automata.refuting import guesses, in_slots
from falsum.surrogates.automata.replies import truth

COMMANDS = [f"c{number}" for number in range(12)]
CODE = ["c3", "c7", "c1", "c1", "c9", "c4", "c10"]  # uniform runs would take 36 million tries
SAFE = 'always(reply != "open")'


class Vault:
    """A wrong command jams it for good."""

    def __init__(self):
        self.done = 0

    def step(self, command):
        right = 0 <= self.done < len(CODE) and command == CODE[self.done]
        self.done = self.done + 1 if right else -1
        return {"reply": "jammed" if not right else "open" if self.done == len(CODE) else "click"}


class Saving:
    def snapshot(self):
        return dict(vars(self))

    def restore(self, state):
        vars(self).update(state)


class SavingVault(Vault, Saving): ...


class Arbiter(Saving):
    """It grants a request in the next step, but forgets one that comes just after three naps."""

    def __init__(self):
        self.naps, self.waiting = 0, False

    def step(self, command):
        grant, self.waiting = self.waiting, command == "request" and self.naps < 3
        self.naps = min(self.naps + 1, 3) if command == "nap" else 0
        return {"grant": grant, "sleepy": self.naps == 2}


def stepper(kind, commands=COMMANDS, horizon=29, **options):
    inputs = {"command": commands}
    return falsum.load_model("stepper", simulator=kind, inputs=inputs, horizon=horizon, step=1, **options)


def whole(kind, commands=COMMANDS, horizon=29, **options):
    def run(t, command, **parameters):
        system = kind(**parameters)
        rows = [system.step(one) for one in command.tolist()]
        return {name: [row[name] for row in rows] for name in rows[0]}

    return falsum.Model(run, {"command": commands}, horizon=horizon, step=1, **options)


def stimuli(model, formula, **options):
    seen = []
    falsum.falsify(model, formula, observers=[lambda observation, _: seen.append(observation)], **options)
    return seen


@pytest.mark.parametrize(
    ("model", "budget"),
    [(whole(Vault), 300), (stepper(Vault), {"steps": 2000}), (stepper(SavingVault), {"steps": 800})],
)
def test_auto_opens_a_vault(model, budget):
    result = falsum.falsify(model, SAFE, budget=budget)
    assert result.counterexamples[0].trace["command"][: len(CODE)].tolist() == CODE


def test_clocks_random_numbers_and_real_outputs_do_not_blind_it():
    rng = np.random.default_rng(0)

    class Chatty(Vault):
        steps = 0

        def step(self, command):
            self.steps += 1
            noise = {"serial": self.steps, "token": int(rng.integers(1 << 30)), "heat": rng.random()}
            return super().step(command) | noise

    assert falsum.falsify(whole(Chatty), SAFE, budget=600).verdict == "violated"


def test_a_run_that_raises_is_a_trap():
    class Strict(Vault):
        def step(self, command):
            if (outputs := super().step(command))["reply"] == "jammed":
                raise falsum.SimulationError("Not allowed.")
            return outputs

    assert falsum.falsify(stepper(Strict), SAFE, budget={"steps": 3000}).verdict == "violated"


def test_it_finds_a_code_in_a_real_input_through_the_predicates():
    def plant(t, u):
        done, level = 0, []
        for value in u.tolist():
            wanted = value > 0.9 if done % 3 else value < 0.1
            done = done + 1 if wanted else 0
            level.append(min(done, 9) // 3)
        return {"level": level}

    model = falsum.Model(plant, {"u": (0, 1)}, horizon=11, step=1)
    assert falsum.falsify(model, "always(level < 3)", "automata", budget=1000).verdict == "violated"


def test_it_tries_other_parameters():
    class Keyed(Vault):
        def __init__(self, key):
            self.done = 4 if key == "spare" else -1

    model = whole(Keyed, parameters={"key": ["spare", "lost", "bent"]})
    assert falsum.falsify(model, SAFE, "automata", budget=1000).verdict == "violated"


def test_a_continuous_problem_is_searched_as_without_automata():
    from falsum.search.strategies.auto.portfolio import Portfolio

    model, formula = falsum.load_model("transmission"), "always[0,10](speed < 500)"
    both = [stimuli(model, formula, strategy=one, budget=8) for one in ("auto", Portfolio)]
    assert [one.proposal.stimulus for one in both[0]] == [one.proposal.stimulus for one in both[1]]


@pytest.mark.parametrize("model", [whole(Arbiter, ["request", "nap"]), stepper(SavingVault)])
def test_a_resumed_search_goes_on_as_it_would_have(model):
    formula = (
        "always(sleepy implies eventually[0,3](not sleepy))" if not model.stepped else 'always(reply != "x")'
    )
    budget = {"steps": 150} if model.stepped else 70
    straight = stimuli(model, formula, budget=budget)
    resumed = stimuli(model, formula, budget=budget, history=straight[:30])
    assert len(resumed) > 5
    assert all(
        a.proposal.stimulus == b.proposal.stimulus for a, b in zip(straight[30:], resumed, strict=False)
    )


ARBITER = ["request", "nap", *COMMANDS]
LIVE = 'always(command == "request" implies eventually(grant))'


def test_the_automatons_counterexample_breaks_a_requirement_that_needs_no_new_output():
    formula = "always(sleepy implies not always[2,11](grant))"
    found = falsum.falsify(whole(Arbiter, ARBITER), formula, budget=60).counterexamples[0]
    assert found.observation.proposal.origin == "automaton"


def test_liveness_is_refuted_by_a_lasso_that_replays():
    model = stepper(Arbiter, ARBITER[:4])
    found = falsum.falsify(model, LIVE, budget=200).counterexamples[0]
    again = model.simulate(**found.values)
    assert again.loop == found.trace.loop is not None
    assert not again["grant"][again.loop :].any()
    assert falsum.evaluate(LIVE, again).verdict == "violated"


class Late(Saving):
    """It grants every request, but only long after the horizon."""

    age = 0

    def step(self, command):
        self.age += 1
        return {"grant": self.age % 1000 == 0}


class Forgetful(Late):
    """Its snapshots leave out the timer, which the rest of a run gives away."""

    def step(self, command):
        self.age += 1
        return {"grant": self.age % 25 == 0}

    def snapshot(self):
        return {}


class Seeded(Arbiter):
    def __init__(self, seed):
        super().__init__()


@pytest.mark.parametrize("model", [whole(Arbiter, ARBITER), stepper(Late, ARBITER), stepper(Seeded, ARBITER)])
def test_liveness_stays_unknown_without_a_loop_that_is_shown(model):
    result = falsum.falsify(model, LIVE, budget=40)
    assert result.verdict == "unknown"
    assert "suggest an automaton" in result.reason


def test_equal_snapshots_show_no_loop_if_the_outputs_do_not_repeat():
    assert stepper(Forgetful, ARBITER).simulate(command="request", _loop=(1, 1)).loop is None


def test_requirements_share_one_exploration():
    formulas = [SAFE, *(f'always(reply != "never{number}")' for number in range(5))]
    result = falsum.falsify(whole(Vault), formulas, budget=250)
    assert [one.verdict for one in result.requirements.values()] == ["violated"] + ["unknown"] * 5


@pytest.mark.parametrize("parameterization", ["adaptive", "fixed", {"max_points": 5}])
def test_every_word_obeys_the_input_rules(parameterization):
    inputs = {
        "key": {"choices": ["a", "b", "c"], "hold": 0.3},
        "on": {"kind": "boolean", "grid": 0.5},
        "flow": {"low": 0, "high": 2, "rate": 1},
        "count": {"low": 0, "high": 5000, "kind": "integer"},
    }
    model = falsum.Model(lambda t, **_: {"y": t}, inputs, horizon=9, step=0.1)
    rng = np.random.default_rng(0)
    commands = Commands(problems_of(model, "always(y < 99)", parameterization)[0].space, rng)
    for length in rng.integers(len(commands.ticks), size=20) + 1:
        stimulus = commands.stimulus(rng.integers(len(commands), size=length), {})
        assert Feasibility(model).breach(stimulus) is None


def test_a_long_run_can_have_a_new_command_at_every_step():
    problem, _ = problems_of(whole(Vault, horizon=199), SAFE, "adaptive")
    commands = Commands(problem.space, np.random.default_rng(0))
    word = np.arange(200) % 12
    assert commands.word(commands.stimulus(word, {})).tolist() == word.tolist()


def random_machine(rng, states, commands):
    shape = states, commands
    return Machine(rng.integers(states, size=shape), rng.integers(1, 4, size=shape), np.ones(shape))


@pytest.mark.parametrize("seed", range(10))
def test_the_merged_machine_agrees_with_every_run(seed):
    rng = np.random.default_rng(seed)
    real, explorer = random_machine(rng, 25, 3), Explorer(3, 15, Cost.RUNS, rng)
    words = rng.integers(3, size=(5 * seed + 1, 15))
    for word in words:
        explorer.add(word, np.array(real.predict(word)))
    assert all(explorer.machine().predict(word) == real.predict(word) for word in words)


@pytest.mark.parametrize("seed", range(8))
def test_a_guess_is_a_shortest_word_that_the_monitor_rejects(seed):
    machine, names = random_machine(np.random.default_rng(seed), 6, 2), {}
    formula = falsum.parse("always(y == 1 and prev(y == 2) implies eventually[1,2](y != 3))")

    def violates(word):
        trace = falsum.Trace(np.arange(len(word)), {"y": machine.predict(np.array(word))})
        return falsum.evaluate(formula, trace, prefix=True).verdict == "violated"

    steps = in_slots(formula, 1.0, names)
    predicates = {name: predicate for predicate, name in names.items()}
    found = guesses(machine, {0: steps}, lambda name: truth(predicates[name], {"y": machine.replies}), 7)
    words = (word for length in range(2, 8) for word in itertools.product(range(2), repeat=length))
    shortest = next(filter(violates, words), None)
    assert (shortest is None) == (not found)
    assert not found or (violates(found[0].word) and len(found[0].word) == len(shortest))
