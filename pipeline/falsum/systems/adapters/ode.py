"""An ordinary differential equation with events, integrated by scipy."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from falsum.errors import FalsumError, unknown_name
from falsum.systems.continuous.equation import Equation, Event
from falsum.systems.continuous.solver import METHODS
from falsum.systems.model import Model, units_of
from falsum.systems.references import resolve_function


def build(
    rhs: Any,
    states: Mapping[str, Any],
    *,
    horizon: float,
    step: float,
    parameters: Mapping[str, Any] | None = None,
    events: Sequence[Mapping[str, Any] | Event] = (),
    observe: Any = None,
    method: str = "RK45",
    rtol: float = 1e-7,
    atol: float = 1e-9,
    **options: Any,
) -> Model:
    """`rhs(t, x, **values)` gives the derivatives of the states `x`, in the order of `states`.

    `states` maps each name to its initial value, or to a range that is searched as the parameter `NAME_0`.
    The states are outputs; `observe(t, x, **values)` may return more, given arrays over the whole run.
    """
    if method not in METHODS:
        raise unknown_name("method", method, METHODS)
    if not isinstance(states, Mapping) or not states:
        raise FalsumError(
            f"'states' must map each state's name to its initial value or range, not {states!r}."
        )
    searched = {f"{name}_0": start for name, start in states.items() if not isinstance(start, Real)}
    rhs = resolve_function("rhs", rhs)
    equation = Equation(
        rhs,
        dict(states),
        tuple(map(Event.of, events)),
        observe and resolve_function("observe", observe),
        method,
        rtol,
        atol,
    )
    if observe is None or options.get("outputs"):
        options["outputs"] = dict.fromkeys(states, "") | units_of(options.get("outputs"))
    name = getattr(rhs, "__name__", "ode")
    model = Model(
        equation,
        parameters={**(parameters or {}), **searched},
        horizon=horizon,
        step=step,
        name=name,
        refinable=True,
        **options,
    )
    for twice in states.keys() & model.variables.keys():
        raise FalsumError(f"'{twice}' is a state. To search its initial value, give its range in 'states'.")
    model.check_arguments(rhs, 2, but=searched)
    return model
