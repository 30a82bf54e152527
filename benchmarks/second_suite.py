"""Twelve falsification problems on small plants unlike ARCH-COMP's: a guard against tuning a search to those.

`PROBLEMS` maps a name to a model and a formula. Each can be falsified (the tests keep a witness), and uniform
search rarely does it. Run this file to measure how rarely:

    python benchmarks/second_suite.py [SIMULATIONS]
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

import falsum
from falsum import Input, Model
from falsum.models._compiled import helper, kernel
from falsum.models._numerics import clip

# A plant is a difference equation: (state, inputs, dt) -> state. Its first states are its outputs.


@helper
def tanks(state, inputs, dt):
    """A pump fills one tank that drains into another; a PI loop on the lower level winds up."""
    upper, lower, integral = state
    demand, supply = inputs[0], inputs[1]
    error = 1.0 - lower
    pump = supply * clip(0.5 + 0.5 * error + integral, 0.0, 1.0)
    across = 0.45 * math.sqrt(max(upper, 0.0))
    out = demand * math.sqrt(max(lower, 0.0))
    return upper + dt * (pump - across) / 2, lower + dt * (across - out) / 4, integral + dt * 0.04 * error


@helper
def thermostat(state, inputs, dt):
    """A heat pump that rests after each run, and must defrost after running in damp air near freezing."""
    room, mode, radiator, frost, timer = state
    outside, door = inputs[0], inputs[1]
    off, heating, defrosting = 0.0, 1.0, 2.0
    timer += dt
    if mode == heating:
        frost += dt * math.exp(-(((outside - 1) / 3) ** 2))
        if frost > 14:
            mode, timer, frost = defrosting, 0.0, 0.0
        elif room > 21:
            mode, timer = off, 0.0
    elif mode == defrosting and timer > 7:
        mode, timer = off, 0.0
    elif mode == off and room < 20 and timer > 4:
        mode, timer = heating, 0.0
    power = 7.0 if mode == heating else -2.0 if mode == defrosting else 0.0
    radiator += dt * (power - 0.25 * (radiator - room))
    room += dt * (0.03 * (radiator - room) - (0.008 + 0.012 * door) * (room - outside))
    return room, mode, radiator, frost, timer


@helper
def footbridge(state, inputs, dt):
    """A lightly damped deck that stiffens as it sways, so its resonance moves with the amplitude."""
    sway, velocity = state
    velocity += dt * (inputs[0] - 0.12 * velocity - 5.0 * sway - 0.25 * sway**3)
    return sway + dt * velocity, velocity


@helper
def battery(state, inputs, dt):
    """A cell whose resistance falls as it warms; charging it hard while cold or full plates lithium."""
    charge, temperature, plating, polarisation = state
    current = inputs[0]
    resistance = 0.05 * math.exp((25 - temperature) / 25)
    polarisation += dt * (current * resistance - polarisation) / 2
    heat = 5.0 * current**2 * resistance - 0.06 * (temperature - 10)
    plating = polarisation + 0.12 * charge**2
    return clip(charge + dt * current / 60, 0.0, 1.0), temperature + dt * heat, plating, polarisation


@helper
def glucose(state, inputs, dt):
    """Bergman's minimal model with a pump that answers late: its insulin can outlast the meal."""
    level, gut, action, insulin, depot, sensed = state
    meal, exercise, sensitivity = inputs[0], inputs[1], inputs[2]
    dose = clip(0.02 * (sensed - 110) + 0.5 * (level - sensed) / 12, 0.0, 3.0)
    return (
        level + dt * (0.012 * (110 - level) - action * (1 + exercise) * level + gut / 25),
        gut + dt * (meal - gut / 25),
        action + dt * (0.008 * sensitivity * insulin - action) / 35,
        insulin + dt * (depot - insulin) / 15,
        depot + dt * (dose - depot) / 30,
        sensed + dt * (level - sensed) / 12,
    )


@helper
def crane(state, inputs, dt):
    """A trolley that follows a joystick, with a load swinging below it."""
    position, speed, swing, turning = state
    joystick, rope = inputs[0], inputs[1]
    acceleration = clip(2 * (joystick - speed), -0.8, 0.8)
    turning += dt * (-(9.81 * math.sin(swing) + acceleration * math.cos(swing)) / rope - 0.05 * turning)
    return position + dt * speed, speed + dt * acceleration, swing + dt * turning, turning


@helper
def reactor(state, inputs, dt):
    """A cooled exothermic tank. Reactant that gathers while it is cold burns off at once when it warms."""
    temperature, concentration, jacket = state
    feed, feed_temperature = inputs[0], inputs[1]
    burned = concentration * (1 - math.exp(-dt * 0.3 * math.exp(8000 * (1 / 340 - 1 / temperature))))
    heating = 0.25 * (feed_temperature - temperature) + 0.6 * (jacket - temperature)
    coolant = clip(322 - 1.5 * (temperature - 335), 300.0, 325.0)
    return (
        temperature + dt * heating + 115 * burned,
        concentration + dt * 0.25 * (feed - concentration) - burned,
        jacket + dt * (coolant - jacket) / 1.2,
    )


@helper
def recloser(state, inputs, dt):
    """A breaker counts overloads that last, re-arms on a light load, and forgets after a quiet spell."""
    trips, armed, overloaded, quiet = state
    load = inputs[0]
    overloaded, quiet = overloaded + dt if load > 0.75 else 0.0, quiet + dt
    if armed and overloaded > 0.8:
        trips, armed, quiet = trips + 1, 0.0, 0.0
    if load < 0.25:
        armed = 1.0
    return trips if quiet < 5 else 0.0, armed, overloaded, quiet


@helper
def flare(state, inputs, dt):
    """A signal flare in a crosswind, and its distance from the top of a mast. Parameters only."""
    _, x, y, z, vx, vy, vz, launched = state
    speed, elevation, bearing, wind, drag = inputs[0], inputs[1], inputs[2], inputs[3], inputs[4]
    if not launched:
        level = speed * math.cos(elevation)
        vx, vy, vz = level * math.cos(bearing), level * math.sin(bearing), speed * math.sin(elevation)
    slowing = dt * drag * math.sqrt(vx**2 + (vy - wind) ** 2 + vz**2)
    vx, vy, vz = vx - slowing * vx, vy - slowing * (vy - wind), vz - slowing * vz - dt * 9.81
    x, y, z = x + dt * vx, y + dt * vy, z + dt * vz
    return math.sqrt((x - 95) ** 2 + (y - 22) ** 2 + (z - 31) ** 2), x, y, z, vx, vy, vz, 1.0


@helper
def blender(state, inputs, dt):
    """Hot water, cold water and syrup run into a vat with a drain."""
    level, temperature, sugar = state
    hot, cold, syrup, drain = 0.06 * inputs[0], 0.06 * inputs[1], 0.02 * inputs[2], 0.12 * inputs[3]
    inflow, volume = hot + cold + syrup, level + 0.1
    return (
        max(level + dt * (inflow - drain * math.sqrt(level)), 0.0),
        temperature + dt * (85 * hot + 10 * cold + 20 * syrup - inflow * temperature) / volume,
        sugar + dt * (60 * syrup - inflow * sugar) / volume,
    )


@helper
def press(state, inputs, dt):
    """A hydraulic ram in SI units: pascals by the million beside a leak of millilitres a second."""
    pressure, leak, position, velocity, spool = state
    valve, load = inputs[0], inputs[1]
    spool += dt * (valve - spool) / 0.05
    drop = 1.6e7 - pressure if spool > 0 else pressure
    flow = 1.2e-7 * spool * math.copysign(math.sqrt(abs(drop)), drop)
    velocity += dt * (2e-3 * pressure - load - 2500 * velocity - 4e4 * position) / 3000
    pressure = max(pressure + dt * 4e10 * (flow - 2e-3 * velocity - leak), 0.0)
    return pressure, 2e-9 * math.sqrt(pressure), position + dt * velocity, velocity, spool


@helper
def turbine(state, inputs, dt):
    """A wind turbine whose slow blade pitch holds the rotor's speed, on a tower that the thrust bends."""
    rotor, tower, pitch, integral, nodding = state
    wind = (inputs[0] - nodding) / 12
    error = rotor - 1
    integral = clip(integral + dt * 0.9 * error, 0.0, 1.2)
    pitch += dt * clip((max(integral + 1.6 * error, 0.0) - pitch) / 0.5, -0.16, 0.16)
    capture = wind * wind * math.exp(-1.8 * pitch)
    nodding += dt * (1.1 * capture * (1 - 0.5 * pitch) - 1.7 * tower - 0.03 * nodding)
    return rotor + dt * (capture - min(rotor, 1.0) ** 2) / 9, tower + dt * nodding, pitch, integral, nodding


@cache
def _compiled(advance: Callable) -> Callable:
    def run(state, inputs, dt, substeps, out):
        for k in range(len(inputs)):
            for i in range(len(out)):
                out[i, k] = state[i]
            for _ in range(substeps):
                state = advance(state, inputs[k], dt)

    run.__qualname__ = f"run_{advance.__name__}"  # a cache file of its own
    return kernel(run)


@dataclass(frozen=True)
class Simulator:
    advance: Callable
    start: tuple[float, ...]
    given: tuple[str, ...]
    outputs: tuple[str, ...]
    substeps: int

    def __call__(self, t: np.ndarray, **values: np.ndarray) -> dict[str, np.ndarray]:
        inputs, out = np.empty((len(t), len(self.given))), np.empty((len(self.outputs), len(t)))
        for i, name in enumerate(self.given):
            inputs[:, i] = values[name]
        _compiled(self.advance)(self.start, inputs, (t[1] - t[0]) / self.substeps, self.substeps, out)
        return dict(zip(self.outputs, out, strict=True))


def _model(advance, outputs, start, horizon, step, inputs=None, parameters=None, substeps=1) -> Model:
    given, names = (*(inputs or ()), *(parameters or ())), tuple(outputs.split())
    simulator = Simulator(advance, tuple(map(float, start)), given, names, substeps)
    units = dict.fromkeys(names, "")
    return Model(
        simulator, inputs, parameters, horizon=horizon, step=step, outputs=units, name=advance.__name__
    )


# fmt: off
PROBLEMS: dict[str, tuple[Model, str]] = {
    "tanks": (
        _model(tanks, "upper lower", (1.2, 1, 0), 120, 0.2, {"demand": (0.3, 0.7), "supply": (0.6, 1.0)}),
        "always[0,120](lower < 2.4)",
    ),
    "thermostat": (
        _model(thermostat, "room mode", (20.5, 0, 30, 0, 0), 120, 0.2, {"outside": (-8, 12), "door": (0, 1)}),
        "always[0,100]((room < 19) implies eventually[0,20](room > 18))",
    ),
    "footbridge": (
        _model(footbridge, "sway", (0, 0), 20, 0.02, {"push": (-1, 1)}, substeps=2),
        "always[0,20](abs(sway) < 1.6)",
    ),
    "battery": (
        _model(battery, "charge temperature plating", (0.1, 10, 0, 0), 30, 0.05, {"current": (-1, 4)}),
        "always[0,30]((temperature < 24) and (plating < 0.19)) implies always[0,30](charge < 0.96)",
    ),
    "glucose": (
        _model(glucose, "level", (110, 0, 0, 0, 0, 110), 720, 1, {"meal": (0, 3), "exercise": (0, 1)},
               {"sensitivity": (0.7, 1.3)}),
        "always[0,690](eventually[0,30](level > 62))",
    ),
    "crane": (
        _model(crane, "position speed swing", (0, 0, 0, 0), 24, 0.04, {"joystick": (-1, 1)},
               {"rope": (4, 12)}, substeps=2),
        "always[0,22](always[0,2]((4 < position < 6) and (abs(speed) < 0.1)) implies (abs(swing) < 0.35))",
    ),
    "reactor": (
        _model(reactor, "temperature concentration", (330, 0.5, 322), 60, 0.1,
               {"feed": (0.4, 1.2), "feed_temperature": (290, 340)}, substeps=4),
        "always[10,60](temperature < 390)",
    ),
    "recloser": (
        _model(recloser, "trips", (0, 1, 0, 0), 30, 0.05, {"load": (0, 1)}),
        "always[0,30](trips < 5)",
    ),
    "flare": (
        _model(flare, "distance", (102.3, 0, 0, 0, 0, 0, 0, 0), 8, 0.01, None,
               {"speed": (30, 80), "elevation": (0.2, 1.4), "bearing": (-0.8, 0.8), "wind": (-10, 10),
                "drag": (0.002, 0.01)}),
        "always[0,8](distance > 0.5)",
    ),
    "blender": (
        _model(blender, "level temperature sugar", (0.5, 20, 0), 60, 0.1,
               dict.fromkeys(("hot", "cold", "syrup", "drain"), (0, 1))),
        "always[0,50](always[0,10]((0.9 < level < 1.1) and (58 < temperature < 62))"
        " implies (sugar < 10))",
    ),
    "press": (
        _model(press, "pressure leak position", (5e6, 4.5e-6, 0, 0, 0), 6, 0.01,
               {"valve": (-1, 1), "load": (6e3, 14e3)}, substeps=4),
        "always[0,6]((pressure < 1.75e7) and (leak < 1.2e-5) and (abs(position) < 1.5))",
    ),
    "turbine": (
        _model(turbine, "rotor tower pitch", (1, 0.55, 0.3, 0.3, 0), 80, 0.1, {"wind": Input(10, 22, hold=6)},
               substeps=2),
        "always[0,80]((rotor < 1.15) or (tower > -1.15))",
    ),
}
# fmt: on


def uniform_hits(model: Model, formula: str, simulations: int) -> int:
    """Violations among uniform samples of the default fixed parameterization."""
    from falsum.inputs.parameterization import Parameterization
    from falsum.inputs.space import Space
    from falsum.logic.monitor import Monitor

    space, monitor = Space(model, Parameterization("fixed")), Monitor([falsum.parse(formula)], model.time)
    drawn = space.decode_all(np.random.default_rng(0).random((simulations, space.dimension())))
    traces = (model.simulate(**space.stimulus(drawn, i).values(model)) for i in range(simulations))
    return sum(monitor.evaluate(trace)[0].verdict == "violated" for trace in traces)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 20_000
    for name, problem in PROBLEMS.items():
        print(f"{name:12}{uniform_hits(*problem, count):6} of {count}", flush=True)
