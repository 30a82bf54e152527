"""A system under test: a function from inputs and parameters to output signals."""

import inspect
import math
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from copy import copy
from dataclasses import replace
from numbers import Real
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from falsum.errors import FalsumError, ModelAssertionError, SimulationError, unknown_name
from falsum.logic.formula import Formula
from falsum.logic.trace import Trace, check_between
from falsum.logic.units import SECONDS
from falsum.systems.outputs import scalars_of, signals_of
from falsum.systems.readings import OutputReader
from falsum.systems.references import LoadedFiles, describe, printable
from falsum.systems.stepping.driver import Driver
from falsum.systems.stepping.lassos import Loop
from falsum.systems.stepping.run import Job, Shortcuts
from falsum.systems.stepping.steppable import Steppable
from falsum.systems.stopping import assertion_text
from falsum.systems.surroundings import Surroundings
from falsum.systems.variables import Input, Parameter

MOST_SAMPLES = 20_000_000
REFINEMENT = "_refinement"  # among a simulation's values, where it needed a finer integration
FINEST = 3
LOOP = "_loop"  # among a simulation's values: the stem and the period of a lasso to look for
LENGTH = "_length"  # among a simulation's values, where it has only so many samples
SHORTCUTS = "_shortcuts"  # among them, where a search lets it leave samples out
SHORT = "The run was cut short, as no more of it was needed."  # such a trace's `stopped`

Constraints = str | Formula | Iterable[str | Formula]


class Model:
    """A simulator, with the inputs and parameters that a search may vary.

    `function(t, **values)` gets inputs as arrays over `t` and parameters as scalars. It returns a mapping or
    a DataFrame of outputs over `t`, or over time stamps that it returns as `time`. `t` runs from 0 to
    `horizon` in steps of `step`, counted in `time_unit`. Without `horizon` and `step` there is no time axis:
    `function(**parameters)` returns a mapping of scalars, and a trace has one sample.

    `inputs` and `parameters` map each name to a pair (low, high), a list of text choices, `bool`, a number
    that is not to vary, an `Input` or `Parameter`, or a mapping of that class's fields. `constraints` are
    formulas that no counterexample may break; one with no window ahead is meant for every instant.
    `instances` names alternative input rules, each in the form that `restrict` takes.

    `outputs` may declare the outputs' names, with units, so that a formula is checked before anything runs.
    `held` names those that keep their value between returned time stamps, as a gear does, and `stamp_unit` is
    the unit of those stamps. With `between` set to "hold" or "linear", its traces are judged in continuous
    time.

    A `stochastic` model gets a `seed` for each simulation, and by default a model is stochastic if its
    function takes one. The function of a `refinable` model takes `refinement`, from 0 to 3, and integrates
    more finely with each. Reports call the model by `name`, which is by default that of the function.
    """

    can_simulate = True  # one from a run folder has only what was declared
    builtin = False  # built-in plants are trusted not to hang or crash
    driver: Driver | None = None  # if it steps: what runs it, and may remember its earlier runs
    remarks: tuple[str, ...] = ()  # what a reader of any result should know
    remake: Callable[[], "Model"] | None = None  # loads it again, for a worker to which it cannot be sent
    opened: Mapping[str, str] = MappingProxyType({})  # the files that loading it opened
    as_loaded: tuple[Mapping[str, Parameter], tuple[str | Formula, ...]] = ({}, ())  # the rules of `remake()`
    read_as_loaded: Mapping[str, Any] = MappingProxyType({})  # and its `held` and `stamp_unit`

    def __init__(
        self,
        function: Callable[..., Mapping[str, Any]],
        inputs: Mapping[str, Any] | None = None,
        parameters: Mapping[str, Any] | None = None,
        *,
        horizon: float | None = None,
        step: float | None = None,
        outputs: Mapping[str, str] | Iterable[str] | None = None,
        held: Iterable[str] | None = None,
        constraints: Constraints = (),
        stochastic: bool | None = None,
        refinable: bool = False,
        time_unit: str = "s",
        stamp_unit: str | None = None,
        between: str | None = None,
        instances: Mapping[int, Mapping[str, Any]] | None = None,
        name: str | None = None,
    ) -> None:
        self.loaded_files = LoadedFiles(())  # first, since it must be unpickled before the function
        self.function, self.surroundings = function, Surroundings()
        self.name = name or str(getattr(function, "__name__", "model")).strip("<>")
        self.inputs = Input.each(inputs)
        self.parameters = Parameter.each(parameters)
        self.timed = bool(self.inputs) or horizon is not None or step is not None
        self.time = time_axis(horizon, step) if self.timed else np.zeros(1)
        self.horizon, self.step, self.time_unit = horizon or 0.0, step or 1.0, time_unit
        self.outputs = units_of(outputs)
        self.held = None if held is None else tuple(units_of(held))
        self.refinable, self.stamp_unit = refinable, _convertible(stamp_unit, time_unit)
        self.between = check_between(between)
        self.constraints = _listed(constraints)
        self.instances = dict(instances or {})
        for twice in self.inputs.keys() & self.parameters.keys():
            raise FalsumError(f"'{twice}' is both an input and a parameter.")
        self.stochastic = takes_seed(function, self.variables) if stochastic is None else stochastic
        self.check_arguments(function, leading=int(self.timed))

    def check_arguments(self, function: Callable[..., Any], leading: int, but: Container[str] = ()) -> None:
        """Refuse a function that cannot take `leading` arguments and then the model's values by name."""
        if (signature := _signature(function)) is None:
            return
        extras = ["seed"] * self.stochastic + ["refinement"] * (self.refinable and function is self.function)
        names = [name for name in [*self.variables, *extras] if name not in but]
        if not any(argument.kind is argument.VAR_KEYWORD for argument in signature.parameters.values()):
            for name in names:
                if name not in signature.parameters:
                    raise unknown_name(
                        f"argument of {self.name}():", name, list(signature.parameters)[leading:]
                    )
        try:
            signature.bind(*[None] * leading, **dict.fromkeys(names))
        except TypeError as error:
            hint = (
                "" if self.timed else " If it takes the time first, give the model a 'horizon' and a 'step'."
            )
            given = ", ".join([*["t", "x"][:leading], *(f"{name}=..." for name in names)])
            raise FalsumError(
                f"The model's function cannot be called as {self.name}({given}): {error}.{hint}"
            ) from None

    @property
    def variables(self) -> dict[str, Parameter]:
        return {**self.inputs, **self.parameters}

    @property
    def stepped(self) -> bool:
        """Whether a run can be short, and go on where the one before it ended."""
        return isinstance(self.function, Steppable) and self.function.short_runs

    @property
    def snapshots(self) -> bool:
        """Whether a run can branch from any earlier one."""
        return isinstance(self.function, Steppable) and self.function.branching.snapshots > 0

    @property
    def shows_loops(self) -> bool:
        """Whether a run can be shown to repeat for ever."""
        is_able = isinstance(self.function, Steppable) and self.function.shows_loops
        return is_able and self.snapshots and not self.stochastic

    @property
    def whole_findings(self) -> bool:
        """Whether a counterexample goes on to the horizon after its violation."""
        return not isinstance(self.function, Steppable) or self.function.whole_findings

    def record(self, name: str) -> None:
        """From now on give this output too, if the system has it. The copies of this model do so as well."""
        if name in self.outputs or name in self.variables or name == "time":
            return
        if isinstance(self.function, Steppable) and (unit := self.function.record(name)) is not None:
            self.outputs.setdefault(name, unit)

    def driven_by(self, driver: Driver) -> Self:
        model = copy(self)
        model.driver = driver
        return model

    def restrict(self, changes: Mapping[str, Any]) -> Self:
        """The same system with other ranges or rules, as in `{"flow": {"high": 2, "hold": 5}}`."""
        for name in changes.keys() - self.variables.keys():
            raise unknown_name("input or parameter", name, self.variables)
        model = copy(self)
        model.inputs = {k: Input.of(k, changes.get(k, v), v) for k, v in self.inputs.items()}
        model.parameters = {k: Parameter.of(k, changes.get(k, v), v) for k, v in self.parameters.items()}
        return model

    def constrain(self, constraints: Constraints) -> Self:
        """The same system with more constraints."""
        model = copy(self)
        model.constraints += _listed(constraints)
        return model

    def read_as(
        self, held: Iterable[str] | None = None, stamp_unit: str | None = None, between: str | None = None
    ) -> Self:
        """The same system, with these facts about its outputs."""
        model = copy(self)
        model.held = self.held if held is None else tuple(units_of(held))
        model.stamp_unit = _convertible(stamp_unit, self.time_unit) or self.stamp_unit
        model.between = check_between(between) or self.between
        return model

    def described(self, trace: Trace) -> Trace:
        """A trace of this model, which then says how it is to be judged between its samples."""
        if self.between is None and trace.between is None:
            return trace
        trace = copy(trace)
        held = [*(self.held or ()), *(name for name, rules in self.variables.items() if rules.discrete)]
        trace.between, trace.interpolation = self.between, dict.fromkeys(held, "hold")
        return trace

    def check_names(self, values: Collection[str]) -> None:
        variables, settings = (
            self.variables,
            [REFINEMENT, LENGTH, LOOP, SHORTCUTS] + ["seed"] * self.stochastic,
        )
        for name in values:
            if name not in variables and name not in settings:
                raise unknown_name("input or parameter", name, variables)
        for name in variables:
            if name not in values:
                raise FalsumError(f"No value was given for '{name}'.")

    def signal(self, name: str, value: Any) -> np.ndarray:
        """A new array over `time`, from a scalar or an array."""
        rules = self.inputs.get(name) or self.parameters[name]
        if rules.choices:
            return np.full(self.time.shape, rules.value(rules.number(name, self._fitting(name, value))))
        numbers = rules.number(name, self._fitting(name, value))
        if rules.discrete and (numbers != np.rint(numbers)).any():
            raise FalsumError(f"'{name}' takes whole numbers, not {value!r}.")
        return np.full(self.time.shape, rules.value(numbers))

    def _fitting(self, name: str, value: Any) -> Any:
        if np.shape(value) not in ((), self.time.shape):
            raise FalsumError(
                f"'{name}' has shape {np.shape(value)}, but the model has {self.time.size} time stamps."
            )
        return value

    def simulate(self, /, **values: Any) -> Trace:
        """Simulate once, with a value for each input and parameter. An input is a scalar or an array over
        `model.time`. The trace holds them beside the outputs.

        It also has the simulator's own stamps, and it ends where the run did: see `Trace.stopped`.
        """
        self.check_names(values)
        variables = self.variables
        given = {name: self.signal(name, values[name]) for name in variables}
        length = min(values.pop(LENGTH, math.inf), self.time.size)
        shortcuts = values.pop(SHORTCUTS, Shortcuts())
        loop = values.pop(LOOP, None)
        loop = Loop(loop[0], loop[1], self.time.size) if loop is not None and self.shows_loops else None
        if loop:  # all of it is evidence
            length, shortcuts = self.time.size, Shortcuts()
        arguments = values | {name: given[name].copy() for name in self.inputs}
        for name, rules in self.parameters.items():
            if not rules.discrete and not np.ndim(values[name]):  # `np.full(n, 3)` would hold whole numbers
                arguments[name] = given[name].item(0)
        if self.stochastic:
            arguments.setdefault("seed", 0)
        refinement = arguments.pop(REFINEMENT, 0)
        if self.refinable:
            arguments["refinement"] = refinement
        try:
            with self.surroundings.entered():
                if not self.timed:
                    return self.trace(given | scalars_of(self.function(**arguments)))
                outputs, is_short = self._outputs(arguments, length, shortcuts, loop)
        except (SimulationError, AssertionError) as error:
            return self.described(self._stopped_trace(given, error))
        trace = self.described(
            self._reader.read(
                given, signals_of(outputs, self.time, self.time_unit), SHORT if is_short else None
            )
        )
        return loop.closed(trace) if loop else trace

    def start(self, /, **parameters: Any) -> Any:
        """An instance to step by hand: `step(**inputs)` returns the outputs of one sample after another."""
        if not (isinstance(self.function, Steppable) and self.stepped):
            raise FalsumError(f"Model '{self.name}' simulates only whole runs, so it cannot be stepped.")
        self.check_names([*parameters, *self.inputs])
        inputs = {
            name: rules.value(np.full(self.time.shape, rules.low)) for name, rules in self.inputs.items()
        }
        seed = {"seed": 0} if self.stochastic else {}
        return self.function.by_hand(Job.of(self.time, seed | parameters | inputs), self.inputs)

    def _outputs(
        self, arguments: dict[str, Any], length: int, shortcuts: Shortcuts, loop: Loop | None
    ) -> tuple[Any, bool]:
        """Also says if the run was cut short."""
        if not isinstance(self.function, Steppable):
            return self.function(self.time.copy(), **arguments), False
        if not self.stepped:
            length, shortcuts = self.time.size, shortcuts._replace(until=())
        driver = self.driver or Driver()
        job = replace(Job.of(self.time, arguments, length, shortcuts), loop=loop)
        outputs = self.function.simulate(job, driver)
        return outputs, length < self.time.size or driver.stopped_early

    def _stopped_trace(
        self, given: Mapping[str, np.ndarray], error: SimulationError | AssertionError
    ) -> Trace:
        """The run as far as it got. A failed assertion is a finding even without outputs."""
        reason = printable(str(error)) if isinstance(error, SimulationError) else describe(error)
        asserted = isinstance(error, ModelAssertionError | AssertionError)
        returned = getattr(error, "outputs", None)
        outputs = {}
        if returned is not None:
            outputs = signals_of(returned, self.time, self.time_unit) if self.timed else scalars_of(returned)
        has_rows = any(signal.size for signal in outputs.values())
        if self.timed and has_rows:
            trace: Trace = self._reader.read(given, outputs, reason)
        elif asserted or has_rows:
            trace = Trace(self.time, {**given, **(outputs if has_rows else {})}, self.units, stopped=reason)
        else:
            raise error
        if asserted:
            trace.assertion = assertion_text(error)
        return trace

    @property
    def units(self) -> dict[str, str]:
        """Of the time and of every declared signal."""
        units = {name: variable.unit for name, variable in self.variables.items()}
        return {"time": self.time_unit} | units | self.outputs

    @property
    def _reader(self) -> OutputReader:
        declared = self.outputs.keys() | self.variables.keys()
        if self.stepped:  # its rows are the samples unless it gives `time`, however few they are
            declared.add("t")
        return OutputReader(self.time, self.units, declared, self.held, self.stamp_unit, self.between)

    def trace(self, signals: Mapping[str, np.ndarray]) -> Trace:
        """Signals over `time`, with this model's units."""
        return self.described(Trace(self.time, signals, self.units))

    def samples_in(self, trace: Trace) -> int:
        """How many of the model's samples a run reached."""
        return int(self.time.searchsorted(trace.time[-1], "right"))

    def __repr__(self) -> str:
        names = ", ".join(self.variables)
        return f"Model({self.name}: {names}; {self.timing})"

    @property
    def timing(self) -> str:
        return f"horizon {self.horizon:g}, step {self.step:g}" if self.timed else "no time axis"


def time_axis(horizon: Any, step: Any) -> np.ndarray:
    for name, value in ("horizon", horizon), ("step", step):
        if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
            raise FalsumError(f"The model's '{name}' must be a positive number, not {value!r}.")
    steps = horizon / step
    if steps > MOST_SAMPLES:
        raise FalsumError(f"Horizon {horizon:g} at step {step:g} is more than {MOST_SAMPLES:,} samples.")
    if steps < 1 - 1e-6:
        raise FalsumError(f"The step, {step:g}, is longer than the horizon, {horizon:g}.")
    return np.arange(math.floor(steps + 1e-6) + 1) * float(step)


def units_of(outputs: Mapping[str, str] | Iterable[str] | None) -> dict[str, str]:
    """From a mapping of names to units, or from names alone."""
    if isinstance(outputs, Mapping):
        return {str(name): str(unit or "") for name, unit in outputs.items()}
    return dict.fromkeys([outputs] if isinstance(outputs, str) else map(str, outputs or ()), "")


def _convertible(stamp_unit: str | None, time_unit: str) -> str | None:
    if stamp_unit not in (None, time_unit):
        for unit in {stamp_unit, time_unit} - SECONDS.keys():
            raise unknown_name("unit of time", str(unit), SECONDS)
    return stamp_unit


def _listed(constraints: Constraints) -> tuple[str | Formula, ...]:
    return (constraints,) if isinstance(constraints, str | Formula) else tuple(constraints)


def takes_seed(function: Any, variables: Container[str]) -> bool:
    signature = _signature(function)
    return bool(signature and "seed" in signature.parameters and "seed" not in variables)


def _signature(function: Any) -> inspect.Signature | None:
    if not callable(function):
        raise FalsumError(f"A model needs a function, not {function!r}.")
    try:
        return inspect.signature(function, follow_wrapped=False)
    except ValueError:  # compiled functions may have none
        return None
