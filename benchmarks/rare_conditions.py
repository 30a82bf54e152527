"""Problems where robustness is flat, a condition is rarely met, or commands must come in a timed order.

They were written to develop `auto` on, and a simulation takes under a millisecond. `PROBLEMS` maps a name
to a model and a formula. Names that end in a number belong to a family that is drawn at random.
"""

import numpy as np
from scipy.signal import lfilter

from falsum import Model

Problem = tuple[Model, str]


def lag(signal, rate):
    return lfilter([0, rate], [1, rate - 1], signal)


def swing(signal, turn, damping):
    """A second-order system of unit gain, which turns by `turn` radians a sample."""
    loss = 2 * damping * turn
    return lfilter([0, turn**2], [1, turn**2 + loss - 2, 1 - loss], signal)


def lasted(true):
    """At each sample, for how many it has been true."""
    index = np.arange(len(true))
    return index - np.maximum.accumulate(np.where(true, -1, index))


def sequencer(seed: int) -> Problem:
    """A chain of modes, each left by one command within a window of time. Another command falls back."""
    rng = np.random.default_rng(seed)
    commands, depth = list("abcde")[: rng.integers(3, 6)], 6
    wanted = np.cumsum(rng.integers(1, len(commands), depth)) % len(commands)
    spoiling = (wanted + rng.integers(1, len(commands), depth)) % len(commands)
    opens = rng.integers(2, 14, depth)
    closes, shown = opens + rng.integers(5, 14, depth), rng.permutation(depth + 1)

    def run(t, command):
        stage, waited, modes = 0, 0, []
        for given in np.searchsorted(commands, command).tolist():
            waited += 1
            spoilt = stage < depth and given == spoiling[stage] != wanted[stage - 1]
            if stage < depth and given == wanted[stage] and opens[stage] <= waited:
                stage, waited = stage + 1, 0
            elif 0 < stage < depth and (spoilt or waited > closes[stage]):
                stage, waited = 0, 0
            modes.append(shown[stage])
        return {"mode": np.array(modes)}

    model = Model(run, {"command": {"choices": commands, "hold": 2}}, horizon=75, step=0.5)
    return model, f"always(mode != {shown[depth]})"


def alarm(seed: int) -> Problem:
    """A flag latches near the extreme of one of four outputs. Only then does the requirement apply."""
    rng = np.random.default_rng(seed)
    turns, dampings = rng.uniform(0.05, 0.3, (4, 2)), rng.uniform(0.15, 0.7, (4, 2))
    gains, impulse = rng.choice([-1, 1], (4, 2)) * rng.uniform(0.5, 1, (4, 2)), np.eye(201)[0]

    def outputs(a, b):
        return [
            sum(gains[k, i] * swing(u, turns[k, i], dampings[k, i]) for i, u in enumerate((a, b)))
            for k in range(4)
        ]

    reach = np.abs(outputs(impulse, 0 * impulse)).sum(1) + np.abs(outputs(0 * impulse, impulse)).sum(1)

    def run(t, a, b):
        y = np.array(outputs(a, b)) / reach[:, None]
        return {f"y{k}": y[k] for k in range(4)} | {"flag": np.maximum.accumulate(y[0] > 0.9)}

    return Model(run, {"a": (-1, 1), "b": (-1, 1)}, horizon=20, step=0.1), "always(flag implies y1 < 0.75)"


def settling(seed: int) -> Problem:
    """A PI loop that winds up must settle once one of its programmes has been selected for a while."""
    rng = np.random.default_rng(seed)
    programmes = dict(zip("vwxyz", rng.permutation([0.1, 0.3, 0.5, 0.7, 1.1]), strict=True))
    watched = next(name for name, level in programmes.items() if level == (0.5, 0.7)[seed % 2])

    def run(t, programme, door):
        level, wall, integral, errors = 0.0, 0.0, 0.0, []
        for name, opened in zip(programme.tolist(), door.tolist(), strict=True):
            error = programmes[name] - level
            integral = min(max(integral + 0.05 * error, -1), 2)
            wall += 0.1 * (min(max(1.5 * error + integral, 0), 1) - wall)
            level += 0.06 * (wall - (1 + 0.3 * opened) * level)
            errors.append(-error)
        return {"error": np.array(errors)}

    inputs = {"programme": {"choices": list(programmes), "hold": 8}, "door": {"kind": "boolean", "hold": 8}}
    held, limit = f'always[0,50](programme == "{watched}")', (0.39, 0.292)[seed % 2]
    formula = f"always[0,200]({held} implies always[40,50](abs(error) < {limit}))"
    return Model(run, inputs, horizon=250, step=1), formula


def compressor(t, tools, leak, ambient):
    """A pressure switch cycles a compressor, which must rest between runs."""
    pressure, on, rows = 7.5, False, []
    for use, lost, warm in zip(tools.tolist(), leak.tolist(), ambient.tolist(), strict=True):
        on = pressure < 6 or (on and pressure < 8)
        pressure += on * (0.17 - 0.04 * warm) - 0.11 * use - 0.008 * lost * pressure - 0.05 * (1 - warm) * use
        rows.append((pressure, on))
    return {"pressure": np.array(rows)[:, 0], "on": np.array(rows)[:, 1] > 0}


def door(t, call, blocked):
    """A lift door reopens when blocked. After three reversals in a row it closes regardless."""
    opening, closing, reversals, waited, rows = 0.0, True, 0, 0, []
    for called, obstacle in zip(call.tolist(), blocked.tolist(), strict=True):
        if closing and opening > 0 and obstacle and reversals < 3:
            closing, reversals, waited = False, reversals + (opening < 0.5), 0
        elif called and reversals < 3:
            closing, reversals, waited = False, 0, 0
        waited += opening >= 1 and not obstacle
        closing = closing or waited > 3
        opening = min(max(opening + (-0.1 if closing else 0.2), 0), 1)
        reversals *= opening > 0
        rows.append((opening, reversals, closing and obstacle and 0 < opening < 0.3))
    opening, reversals, pinching = np.array(rows).T
    return {"opening": opening, "reversals": reversals.astype(int), "pinching": pinching > 0}


def charger(t, command, supply):
    """A contactor closes when a timer says that the link is charged. A quick restart skips the timer."""
    state, timer, link, rows = "off", 0, 0.0, []
    for given, volts in zip(command.tolist(), supply.tolist(), strict=True):
        before, timer = state, timer + 1
        if given == "reset" or (state == "paused" and timer > 14):
            state = "off"
        elif (state, given) == ("off", "arm"):
            state = "armed"
        elif (state, given) == ("armed", "start"):
            state = "precharge"
        elif (state == "precharge" and timer > 25) or (state, given) == ("paused", "start"):
            state = "closed"
        elif state in ("precharge", "closed") and given == "stop":
            state = "paused" if state == "closed" else "armed"
        timer *= state == before
        rows.append((state, link, (volts - link) * (state == "closed" != before)))
        link = (
            volts
            if state == "closed"
            else link + (0.2 * (volts - link) if state == "precharge" else -0.03 * link)
        )
    return dict(zip(("state", "link", "inrush"), map(np.array, zip(*rows, strict=True)), strict=True))


def synchroniser(t, governor, load):
    """A generator is connected once its speed has stayed in a narrow band, and must then not swing far."""
    speed = lag(governor, 0.08) - 0.3 * lag(load, 0.15)
    connected = np.maximum.accumulate(lasted(np.abs(speed - 0.47) < 0.025) > 25)
    return {"speed": speed, "connected": connected, "angle": swing((load - 0.5) * connected, 0.25, 0.2)}


def burner(t, fuel, air):
    """A flame goes out when it is lean, and fuel then gathers until a rich mixture lights it again."""
    lit, gathered, heat, rows = True, 0.0, 1.0, []
    for given, blown in zip(fuel.tolist(), air.tolist(), strict=True):
        lit = given > 0.35 * blown if lit else given > 0.8 * blown and heat > 0.25
        burnt = 0.5 * gathered * lit
        gathered += given - burnt - 0.06 * blown * gathered
        heat += 0.04 * (lit - heat)
        rows.append((burnt, heat))
    return dict(zip(("pressure", "heat"), np.array(rows).T, strict=True))


def mount(t, force, stiffness, damping):
    """The stiffness moves the resonance that the force must find, and a filter favours one frequency."""
    return {"travel": swing(swing(force, stiffness, damping), 0.33, 0.25)}


def overtake(t, pedal, wheel):
    """The gap is smallest, and harmless, while the car stays in its lane, which it leaves only at speed."""
    speed = lag(pedal, 0.04)
    offset = lag(wheel * np.maximum(speed - 0.55, 0), 0.08) * 6
    return {"offset": offset, "gap": 0.1 + 3 * speed + 2 * swing(pedal - speed, 0.2, 0.3), "speed": speed}


def heartbeat(t, beat, load):
    """A watchdog forgives late beats, but three in a row that are only just in time leave it in safe mode."""
    since, marginal, previous, rows = 0, 0, False, []
    for high, busy in zip(beat.tolist(), load.tolist(), strict=True):
        since += 1
        if high and not previous:
            marginal, since = (marginal + 1) * (14 <= since + 4 * busy < 18), 0
        previous = high
        rows.append(marginal)
    return {"strikes": np.array(rows), "safe_mode": np.array(rows) >= 4}


def transfer(t, mode, demand):
    """A controller's integrator runs on in manual mode, but is cleared when it is switched off."""
    level, integral, levels = 0.0, 0.0, []
    for selected, wanted in zip(mode.tolist(), demand.tolist(), strict=True):
        integral = 0.0 if selected == "off" else integral + 0.015 * (0.5 - level)
        drive = {"off": 0.0, "hold": level, "manual": wanted}.get(selected, 0.5 - level + integral)
        level += 0.1 * (drive - level)
        levels.append(level)
    return {"level": np.array(levels)}


def cavitation(t, pump, valve):
    """A fault latches when the flow is high while the tank is low, and the two pull against each other."""
    flow = lag(pump * (0.3 + 0.7 * valve), 0.1)
    tank = 1 - 0.9 * lag(pump * (1 - valve), 0.02) - 0.2 * lag(flow, 0.02)
    return {"flow": flow, "tank": tank, "fault": (flow > 0.85) & (tank < 0.4)}


UNIT, SWITCH = (0, 1), {"kind": "boolean", "hold": 2}
COMMANDS = {"choices": ["none", "arm", "start", "stop", "reset"], "hold": 2}
MODES = {"choices": ["off", "manual", "auto", "hold"], "hold": 5}


def _model(function, parameters=None, **inputs) -> Model:
    return Model(function, inputs, parameters, horizon=200, step=1)


PROBLEMS: dict[str, Problem] = {
    **{f"sequencer{seed}": sequencer(seed) for seed in range(3)},
    **{f"alarm{seed}": alarm(seed) for seed in range(3)},
    **{f"settling{seed}": settling(seed) for seed in range(2)},
    "compressor": (
        _model(compressor, tools=UNIT, leak=UNIT, ambient=UNIT),
        "always[1,180](fall(on) implies always[0,11](not on))",
    ),
    "door": (_model(door, call=SWITCH, blocked=SWITCH), "always(not pinching)"),
    "charger": (_model(charger, command=COMMANDS, supply=(0.9, 1.1)), "always(inrush < 0.46)"),
    "synchroniser": (
        _model(synchroniser, governor=UNIT, load=UNIT),
        "always(connected implies abs(angle) < 1.3)",
    ),
    "burner": (_model(burner, fuel=UNIT, air=(0.2, 1.5)), "always(pressure < 5.2)"),
    "mount": (
        _model(mount, {"stiffness": (0.05, 0.8), "damping": (0.04, 0.3)}, force=(-1, 1)),
        "always(abs(travel) < 26)",
    ),
    "overtake": (
        _model(overtake, pedal=UNIT, wheel=(-1, 1)),
        "always(offset > 1.2 implies gap > -0.2)",
    ),
    "heartbeat": (_model(heartbeat, beat=SWITCH, load=UNIT), "always(not safe_mode)"),
    "transfer": (
        _model(transfer, mode=MODES, demand=(0.1, 1)),
        'always[0,170](always[0,30](mode == "auto") implies always[20,30](level < 0.8))',
    ),
    "cavitation": (_model(cavitation, pump=UNIT, valve=UNIT), "always(not fault)"),
}
