"""Cheap problems given by parameters and choices alone, each with a difficulty of such problems.

`PROBLEMS[name]()` gives a model and a formula. Each limit lies about a fiftieth of the way from what
differential evolution reached to the median of uniform samples; `auto` had no part in setting them.
The landscapes are drawn at random, and their least value is 0: `PROBLEMS[name](seed)` gives another.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

import falsum

Problem = tuple[falsum.Model, str]


def whole(low: int, high: int) -> dict[str, object]:
    return {"low": low, "high": high, "kind": "integer"}


def supply_filter(limit: float = 0) -> Problem:
    """Two LC stages before a load. Ranges span decades, and none declares its scale."""

    def gain(hertz: float, load: float, first: float, second: float, loss: float) -> dict[str, float]:
        s = 2j * math.pi * hertz
        end = 1 / (1 / load + s * second + 1 / (40 + 1 / (s * 2e-7)))
        branch = s * 2e-5 + 0.3 + end
        middle = 1 / (1 / branch + 1 / (loss + 1 / (s * first)))
        return {"gain": abs(middle / (middle + s * 1e-3 + 2) * end / branch)}

    parameters = {"hertz": (100, 1e6), "load": (1, 1e3), "first": (1e-6, 4e-6), "second": (1e-8, 2e-6)}
    return falsum.Model(gain, parameters=parameters | {"loss": (0.5, 3)}), f"gain < {limit}"


def servo(limit: float = 0) -> Problem:
    """A PI loop with a delay. The simulator fails where it has not settled, next to the worst overshoot."""

    def step(t: np.ndarray, gain: float, reset: float, lag: float, delay: int, most: float) -> dict:
        speed = position = integral = 0.0
        path = [0.0] * (delay + 1)
        for _ in t[1:]:
            error = 1 - path[-1 - delay]
            integral += 0.2 * error / reset
            speed += (min(max(gain * (error + integral), -most), most) - speed) * 0.2 / (0.2 + lag)
            position += 0.2 * (speed - 0.3 * position)
            path.append(position)
        if max(abs(late - 1) for late in path[-25:]) > 0.2:
            raise RuntimeError("no steady state")
        return {"position": np.array(path[delay:])}

    parameters = {
        "gain": (0.05, 20),
        "reset": (0.1, 50),
        "lag": (0.05, 1),
        "delay": whole(0, 3),
        "most": (0.5, 3),
    }
    return falsum.Model(step, parameters=parameters, horizon=20, step=0.2), f"always(position < {limit})"


def crossing(limit: float = 0) -> Problem:
    """A car brakes for a walker whom it sees in its path. The condition is Boolean, and seldom met."""

    def drive(t: np.ndarray, speed: float, ahead: float, aside: float, pace: float, wait: float,
              heading: float, road: str, light: str) -> dict:  # fmt: skip
        grip = {"wet": 5.5, "icy": 3.5, "dry": 8.0, "gravel": 4.5}[road]
        sight = {"dusk": 30, "night": 22, "day": 45}[light]
        rows, braking = [], False
        for now in t:
            walking = pace * (now >= wait)
            braking = braking or (abs(aside) < 1 and 0 < ahead < min(sight, 1.4 * speed))
            hit = speed if abs(aside) < 1.2 and -3 < ahead < 1 else 0.0
            rows.append((ahead, aside, speed, braking, hit))
            speed = max(speed - 0.1 * grip * braking, 0)
            ahead += 0.1 * (walking * math.sin(heading) - speed)
            aside -= 0.1 * walking * math.cos(heading)
        ahead, aside, speed, braking, hit = np.array(rows).T
        return {"ahead": ahead, "aside": aside, "car": speed, "braking": braking > 0, "hit": hit}

    parameters = {"speed": (6, 20), "ahead": (20, 70), "aside": (4, 14), "pace": (0.5, 2.2), "wait": (0, 3),
                  "heading": (-0.8, 0.8), "road": ["wet", "icy", "dry", "gravel"],
                  "light": ["dusk", "night", "day"]}  # fmt: skip
    return falsum.Model(
        drive, parameters=parameters, horizon=6, step=0.1
    ), f"always(braking implies hit < {limit})"


def junction(limit: float = 0) -> Problem:
    """A driver pulls out if the gap looks long enough. The worst case lies on the edge of that decision."""

    def drive(t: np.ndarray, distance: float, speed: float, push: float, push_at: float, ready: float,
              power: float, slope: float) -> dict:  # fmt: skip
        rows, going, way, pace = [], False, 0.0, 0.0
        for now in t:
            going = going or (ready <= now < ready + 0.5 and distance > (3.2 + 0.08 * speed) * speed + 15)
            pace += 0.1 * going * (power - 9.81 * slope)
            speed = min(max(speed + 0.1 * push * (now > push_at), 3), 25)
            way, distance = way + 0.1 * pace, distance - 0.1 * speed
            rows.append((way, abs(distance), speed))
        return dict(zip(("way", "gap", "other"), np.array(rows).T, strict=True))

    parameters = {"distance": (20, 110), "speed": (8, 22), "push": (-2, 2), "push_at": (0, 5),
                  "ready": (0, 3), "power": (1.5, 3), "slope": (-0.05, 0.05)}  # fmt: skip
    model = falsum.Model(drive, parameters=parameters, horizon=8, step=0.1)
    return model, f"always(way > 2 and way < 6 implies gap > {limit})"


def pipes(limit: float = 0) -> Problem:
    """Three draws at any of 14 taps of a branched main, whose valves close partly on a large draw."""
    rng, taps = np.random.default_rng(3), 14
    routes = np.eye(taps)
    for tap in range(1, taps):
        routes[tap] += routes[rng.integers(max(0, tap - 5), tap)]
    friction, base = rng.uniform(0.2, 1, taps), rng.uniform(0, 0.2, taps)
    boosts = {name: routes[:, tap] for name, tap in zip("wxyz", (1, 4, 3, 6), strict=True)}

    def solve(booster: str, stages: int, demand: float, **draws: float) -> dict[str, float]:
        taken = base * demand
        for k in "123":
            wish = draws[f"draw{k}"]
            taken[int(draws[f"tap{k}"])] += wish * (1 - 0.6 * min(max(wish - 0.6, 0) / 0.4, 1))
        return {
            "head": (30 + stages + 3 * boosts[booster] - routes @ (friction * (taken @ routes) ** 2)).min()
        }

    parameters = {"booster": list(boosts), "stages": whole(1, 4), "demand": (0.3, 1)}
    parameters |= {f"tap{k}": {"choices": rng.permutation(taps).tolist()} for k in "123"}
    return falsum.Model(solve, parameters=parameters | {f"draw{k}": (0, 1) for k in "123"}), f"head > {limit}"


def shaft(limit: float = 0) -> Problem:
    """A resonance that each material, mount and gear puts elsewhere."""
    materials = {"steel": (5.1, 0.06), "brass": (3.4, 0.09), "titanium": (4.9, 0.04), "iron": (4.0, 0.14),
                 "carbon": (8.0, 0.1), "aluminium": (5.0, 0.07)}  # fmt: skip
    mounts = {"pinned": (1.0, 1.0), "clamped": (2.2, 0.8), "soft": (0.7, 1.8), "overhung": (1.5, 0.6)}

    def spin(
        material: str, mount: str, teeth: int, rpm: float, length: float, at: float, oiled: bool
    ) -> dict:
        (sound, loss), (firmness, damping) = materials[material], mounts[mount]
        ratio = rpm * teeth / 20 / (500 * sound * firmness / length**2)
        swing = ratio**2 / math.hypot(1 - ratio**2, 2 * ratio * loss * damping * (1 + 0.3 * oiled))
        return {"swing": swing * math.sin(math.pi * at**1.5)}

    parameters = {"material": list(materials), "mount": list(mounts), "teeth": whole(14, 30),
                  "rpm": (500, 3000), "length": (0.7, 1.3), "at": (0.1, 0.9), "oiled": bool}  # fmt: skip
    return falsum.Model(spin, parameters=parameters), f"swing < {limit}"


def parcel(limit: float = 0) -> Problem:
    """A rod tumbles onto a floor. Which end hits when makes the peak force rugged."""

    def drop(t: np.ndarray, height: float, tilt: float, spin: float, drift: float, stiffness: float,
             grip: float, balance: float) -> dict:  # fmt: skip
        rows, fall, height = [], 0.0, height + 0.6
        for _ in t:
            sideways = 0.0
            for _ in range(2):
                for arm in (balance, balance - 1):
                    across, up = arm * math.cos(tilt), arm * math.sin(tilt)
                    if height + up < 0:
                        force = max(-stiffness * (height + up) - 4 * (fall + spin * across), 0)
                        drag = -grip * force * math.tanh(drift - spin * up)
                        fall, drift, sideways = (
                            fall + 0.005 * force,
                            drift + 0.005 * drag,
                            sideways + drag / 2,
                        )
                        spin += 0.005 * 8 * (force * across - drag * up)
                fall -= 0.005 * 9.81
                height, tilt = height + 0.005 * fall, tilt + 0.005 * spin
            rows.append((abs(sideways), height, tilt))
        return dict(zip(("jolt", "z", "angle"), np.array(rows).T, strict=True))

    parameters = {"height": (0, 0.5), "tilt": (-1.2, 1.2), "spin": (-5, 5), "drift": (-1, 1),
                  "stiffness": (600, 1200), "grip": (0.2, 0.7), "balance": (0.35, 0.65)}  # fmt: skip
    return falsum.Model(
        drop, parameters=parameters, horizon=1.2, step=0.01
    ), f"always[0.6,1.2](jolt < {limit})"


def doses(limit: float = 0) -> Problem:
    """Three doses whose effects add up if their peaks coincide, unless a lockout drops one."""
    patients = {"a": (1.0, 3.0), "b": (0.8, 2.0), "c": (1.15, 4.5), "d": (1.2, 2.5), "e": (0.9, 5.0)}

    def day(t: np.ndarray, patient: str, **given: float) -> dict[str, np.ndarray]:
        (gain, slowness), level, last = patients[patient], 0 * t, -9.0
        for at, amount, onset in sorted((given[f"at{k}"], given[f"amount{k}"], k) for k in (1, 2, 3)):
            if at - last > 1 + amount:
                since, last = np.maximum(t - at, 0) / (slowness * onset / 3), at
                level = level + gain * amount * since * np.exp(1 - since)
        return {"level": level}

    parameters = {f"at{k}": (0, 16) for k in (1, 2, 3)} | {f"amount{k}": (0.2, 1) for k in (1, 2, 3)}
    model = falsum.Model(day, parameters=parameters | {"patient": list(patients)}, horizon=24, step=0.25)
    return model, f"always(level < {limit})"


def _landscape(outputs: Callable[[np.ndarray], dict], size: int) -> falsum.Model:
    names = [f"x{k}" for k in range(size)]
    return falsum.Model(
        lambda **x: outputs(np.array([x[name] for name in names])), parameters=dict.fromkeys(names, (0, 1))
    )


def _stretch(rng: np.random.Generator, size: int, ratio: float) -> np.ndarray:
    return np.linalg.qr(rng.normal(size=(size, size)))[0] * np.geomspace(ratio**-0.5, ratio**0.5, size)


def wells(seed: int = 0) -> Problem:
    """Six basins, of which the deepest is no wider than the others."""
    rng = np.random.default_rng(seed)
    centres, depths = rng.uniform(0.1, 0.9, (6, 5)), np.r_[1, rng.uniform(0.5, 0.9, 5)]
    shapes = np.array([_stretch(rng, 5, 4) for _ in depths])

    def outputs(x: np.ndarray) -> dict[str, float]:
        squares = (np.einsum("wi,wij->wj", x - centres, shapes) ** 2).sum(1)
        return {"y": 1 - (depths / (1 + 6 * squares)).max()}

    return _landscape(outputs, 5), "y > 0.03"


def ripples(seed: int = 0) -> Problem:
    """A funnel under ripples. Half of its lowest point's coordinates lie on a bound."""
    rng = np.random.default_rng(seed)
    centre, shape, waves = rng.uniform(-0.5, 1.5, 8).clip(0, 1), _stretch(rng, 8, 5), rng.normal(0, 9, (8, 4))

    def outputs(x: np.ndarray) -> dict[str, float]:
        return {"y": np.linalg.norm((x - centre) @ shape) + 0.3 * (np.sin((x - centre) @ waves) ** 2).mean()}

    return _landscape(outputs, 8), "y > 0.14"


def windows(seed: int = 0) -> Problem:
    """Three outputs in unlike units must lie in narrow windows at once."""
    rng = np.random.default_rng(seed)
    centre, first, second = rng.uniform(0.1, 0.9, 7), rng.normal(size=(7, 6)), rng.normal(size=(6, 3))

    def outputs(x: np.ndarray) -> dict[str, float]:
        return dict(zip("abc", np.tanh((x - centre) @ first) @ second * [1, 1e3, 1e-2], strict=True))

    return _landscape(outputs, 7), "abs(a) > 0.03 or abs(b) > 30 or abs(c) > 3e-4"


def ledge(seed: int = 0) -> Problem:
    """A slope that ends at a curved cliff, which the formula does not name."""
    rng = np.random.default_rng(seed)
    centre, slope = rng.uniform(0.3, 0.7, 6), rng.normal(size=6)
    slope /= np.linalg.norm(slope)

    def outputs(x: np.ndarray) -> dict[str, float]:
        height = (x - centre) @ slope
        return {"y": height + (height < 0.5 * ((x - centre) ** 2).sum()) * (2.5 + x[0])}

    return _landscape(outputs, 6), "y > 0.03"


def alarm(seed: int = 0) -> Problem:
    """A Boolean that is set by the extreme of an output that the formula does not read."""
    rng = np.random.default_rng(seed)
    centre, shape, other = rng.uniform(-0.2, 1.2, 7).clip(0, 1), _stretch(rng, 7, 3), rng.normal(size=7)

    def outputs(x: np.ndarray) -> dict[str, float]:
        heat = 1 / (1 + (((x - centre) @ shape) ** 2).sum())
        return {"tripped": heat > 0.93, "heat": heat, "flow": x @ other, "reserve": (x - centre) @ other}

    return _landscape(outputs, 7), "tripped implies reserve > -0.2"


def tolerances(seed: int = 0) -> Problem:
    """Twenty parameters, of which few matter much, and most of those only one way."""
    rng = np.random.default_rng(seed)
    worst, weights = rng.uniform(-1.5, 2.5, 20).clip(0, 1), rng.permutation(0.75 ** np.arange(20))
    return _landscape(lambda x: {"y": 1 - np.prod(1 - 0.5 * weights * abs(x - worst) ** 1.5)}, 20), "y > 0.02"


_LIMITS = {
    supply_filter: 7.13,
    servo: 2.21,
    crossing: 19.6,
    junction: 9.88,
    pipes: 10.6,
    shaft: 20.42,
    parcel: 55.5,
    doses: 3.339,
}
PROBLEMS: dict[str, Callable[..., Problem]] = {
    **{plant.__name__: partial(plant, limit) for plant, limit in _LIMITS.items()},
    **{drawn.__name__: drawn for drawn in (wells, ripples, windows, ledge, alarm, tolerances)},
}
