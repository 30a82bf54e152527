"""Small systems, each with one difficulty."""

import numpy as np
from scipy.signal import lfilter

import falsum


def lag(signal, rate):
    return lfilter([rate], [1, rate - 1], signal)


def static(function, dimensions):
    def plant(t, **parameters):
        return {"y": np.full(len(t), function(np.array(list(parameters.values()))))}

    return falsum.Model(plant, parameters={f"p{k}": (-1, 1) for k in range(dimensions)}, horizon=1, step=1)


def spring(t, force):
    """Resonates at 2 rad/s. A held force moves it by at most 2, a tuned one by over 9."""
    return {"x": lfilter([0, 4 * 0.05**2], [1, 4 * 0.05**2 + 0.2 * 0.05 - 2, 1 - 0.2 * 0.05], force)}


def mixer(t, a, b):
    return {"small": 1e-4 * lag(a, 0.03), "large": 1e5 * lag(lag(a * b, 0.05), 0.05)}


def brittle(t, push, pull):
    if push.mean() > 0.8:
        raise RuntimeError("overload")
    return {"y": lag(push - pull, 0.02)}


def latch(t, load):
    """Trips once the load has added up to 3, and misfires if that was a close thing."""
    total = np.cumsum(load) * 0.1
    return {"spark": (total > 3) * (1 + 5.0 * (total[-1] < 3.1))}


def counter(t, button):
    presses = np.cumsum(np.diff(button > 0.9, prepend=False) & (button > 0.9))
    return {"jammed": presses >= 12}


def throw(t, speed, angle, delay):
    flight = np.maximum(t - delay, 0)
    return {"dx": speed * np.cos(angle) * flight - 30 + 2 * t, "dy": speed * np.sin(angle) * flight - 12}


def hidden(t, **forces):
    """Only the sum of five masses' positions shows."""
    rates = 0.05 * (0.5 + 0.4 * np.arange(5))
    moves = [
        lfilter([0, w * w], [1, w * w + w - 2, 1 - w], f) for w, f in zip(rates, forces.values(), strict=True)
    ]
    return {"y": sum(moves[::2]) - sum(moves[1::2])}


def valves(t, a, b, c):
    """Flows best at one setting, well inside the ranges."""
    return {"y": lag(np.exp(-6 * ((a - 0.3) ** 2 + (b - 0.65) ** 2 + (c - 0.45) ** 2)), 0.02)}


def cell(t, load, cooling):
    """Cuts out as soon as it overheats. Only runs that do so come near the limit."""
    heat = lag(load**2, 0.01) * (1.5 - lag(cooling, 0.05)) + 0.2 * lag(load, 0.3)
    end = np.append(np.flatnonzero(heat > 0.6), len(t))[0] + 1
    return {"time": t[:end], "stress": (heat + 0.5 * lag(cooling, 0.1) - 0.3 * lag(load, 0.3))[:end]}


def pedals(t, throttle, brake):
    return {"y": throttle * brake}


def lock(t, dial):
    """Opens only for moderate values, and gives no slope toward them."""
    return {"open": np.full(len(t), np.all(np.abs(dial - 0.5) < 0.35) and np.ptp(dial) > 0.5)}


UNIT = (0, 1)
PROBLEMS = {
    "resonance": (falsum.Model(spring, {"force": (-1, 1)}, horizon=30, step=0.05), "always(abs(x) < 9)"),
    "scales": (
        falsum.Model(mixer, {"a": UNIT, "b": UNIT}, horizon=40, step=0.1),
        "always[10,20](4.2e-5 < small < 4.5e-5) implies eventually[15,30](abs(large - 21000) > 1000)",
    ),
    "conjunction": (
        falsum.Model(mixer, {"a": UNIT, "b": UNIT}, horizon=40, step=0.1),
        "always(small > -1e-9) and always(large >= 0) and not (always[20,30](50000 < large < 51000))",
    ),
    "failures": (
        falsum.Model(brittle, {"push": UNIT, "pull": UNIT}, horizon=30, step=0.1),
        "always(y < 0.96)",
    ),
    "threshold": (falsum.Model(latch, {"load": UNIT}, horizon=40, step=0.1), "always(spark < 4)"),
    "flat": (falsum.Model(counter, {"button": UNIT}, horizon=30, step=0.1), "always(not jammed)"),
    "hidden": (
        falsum.Model(hidden, {f"f{k}": (-1, 1) for k in range(5)}, horizon=20, step=0.05),
        "always(y < 6.5)",
    ),
    "interior": (falsum.Model(valves, dict.fromkeys("abc", UNIT), horizon=20, step=0.05), "always(y < 0.97)"),
    "cut-off": (
        falsum.Model(cell, {"load": UNIT, "cooling": UNIT}, horizon=30, step=0.1),
        "always(stress < 0.825)",
    ),
    "constrained": (
        falsum.Model(
            pedals,
            {"throttle": UNIT, "brake": UNIT},
            horizon=10,
            step=0.5,
            constraints="throttle + brake <= 1",
        ),
        "always(y <= 0.24)",
    ),
    "parameters": (
        falsum.Model(
            throw, parameters={"speed": (2, 9), "angle": (0, 1.5), "delay": (0, 4)}, horizon=12, step=0.01
        ),
        "always(hypot(dx, dy) > 0.02)",
    ),
}
