"""A Gymnasium environment under a given policy, with its initial state and disturbances searched."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from falsum.errors import FalsumError, SimulationError, unknown_name
from falsum.systems.execution import extra
from falsum.systems.model import Model
from falsum.systems.references import resolve, resolve_function
from falsum.systems.stopping import stopped_by

with extra("gym", "A Gymnasium model"):
    import gymnasium

_TARGET = re.compile(r"(\w+)(?:\[(\d+)\])?")
_DISTURBED = ("action", "observation")  # targets to which a value is added; others are set
_DISCRETE = (gymnasium.spaces.Discrete, gymnasium.spaces.MultiDiscrete, gymnasium.spaces.MultiBinary)
_OUTPUTS = ("reward", "total_reward", "terminated")


def build(
    env: Any,
    policy: Any,
    *,
    horizon: float,
    step: float | None = None,
    observations: Sequence[str] | None = None,
    targets: Mapping[str, str] | None = None,
    reset: Any = None,
    env_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Model:
    """`env` is an id, or a function that makes an environment. `policy` maps an observation to an action.

    `targets` says what each input or parameter acts on: `action[i]` or `observation[i]`, to which it is
    added, or an attribute of the environment such as `gravity` or `state[i]`, which it sets. Parameters
    without a target go to `reset(env, **parameters)`, which returns the first observation.
    `observations` names the entries of the flattened observation.
    """
    policy = resolve(policy)
    options.setdefault("stochastic", True)
    episode = Episode(
        resolve(env) if isinstance(env, str) and ".py:" in env else env,
        dict(env_options or {}),
        policy if hasattr(policy, "predict") else resolve_function("policy", policy),
        reset and resolve_function("reset", reset),
    )
    with closing(episode.make()) as probe:
        core: Any = probe.unwrapped
        probe.reset(seed=0)
        size = len(_flat(probe.observation_space, probe.observation_space.sample()))
        episode.observations = list(observations or (f"observation[{i}]" for i in range(size)))
        if len(episode.observations) != size:
            raise FalsumError(f"'observations' has {len(episode.observations)} names for {size} entries.")
        step = step or getattr(core, "dt", None) or getattr(core, "tau", None) or 1.0
        model = Model(episode, horizon=horizon, step=step, name=type(core).__name__, **options)
        entries = len(_entries(probe.action_space, probe.action_space.sample()))
        episode.actions = [f"action[{i}]" for i in range(entries)] if entries > 1 else ["action"]
        outputs = [*episode.observations, *episode.actions, *_OUTPUTS]
        model.outputs = dict.fromkeys(outputs, "") | model.outputs
        discrete = episode.observations if isinstance(probe.observation_space, _DISCRETE) else []
        model.held = (*(model.held or ()), *discrete, *episode.actions, *_OUTPUTS)
        for name in (targets or {}).keys() - model.variables.keys():
            raise unknown_name("input or parameter", name, model.variables)
        for name in model.variables:
            if name in outputs:
                raise FalsumError(
                    f"'{name}' is an output. Use another name, and say in 'targets' what it acts on."
                )
            if name in (targets or {}) or name in model.inputs or not reset:
                episode.targets[name] = _target((targets or {}).get(name, name), probe)
    return model


def _target(text: str, env: gymnasium.Env) -> tuple[str, int | None]:
    match = _TARGET.fullmatch(text)
    known = [*_DISTURBED, *(name for name in vars(env.unwrapped) if name[0] != "_")]
    if not match or not (match[1] in _DISTURBED or hasattr(env.unwrapped, match[1])):
        raise unknown_name("target", text, known)
    name, index = match[1], int(match[2]) if match[2] else None
    if name in _DISTURBED and not isinstance(space := getattr(env, f"{name}_space"), gymnasium.spaces.Box):
        raise FalsumError(f"Nothing can be added to the {name}, whose space is {space}.")
    size = np.size(space.low if name in _DISTURBED else getattr(env.unwrapped, name))
    if index is not None and index >= size:
        raise FalsumError(f"The target '{text}' does not exist: {name} has {size} entries, counted from 0.")
    return name, index


@dataclass
class Episode:
    """Sample k holds the observation after k steps, the action then taken and the reward just received."""

    env: Any
    env_options: dict[str, Any]
    policy: Any
    reset: Any

    def __post_init__(self) -> None:
        self.observations: list[str] = []
        self.actions: list[str] = []
        self.targets: dict[str, tuple[str, int | None]] = {}

    def make(self) -> gymnasium.Env:
        if callable(self.env):
            return self.env(**self.env_options)
        try:  # the model's horizon takes the place of the environment's time limit
            return gymnasium.make(
                self.env, max_episode_steps=-1, disable_env_checker=True, **self.env_options
            )
        except (gymnasium.error.Error, TypeError) as error:
            raise FalsumError(f"Gymnasium cannot make {self.env!r}: {error}") from None

    def __call__(self, t: np.ndarray, /, seed: int = 0, **values: Any) -> dict[str, np.ndarray]:
        signals = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        rows: list[list[Any]] = []
        reward, total, terminated, truncated = 0.0, 0.0, False, False
        with closing(self.make()) as env:
            observation = self._start(env, seed, {k: v for k, v in values.items() if k not in signals})
            for k in range(len(t)):
                seen = _flat(env.observation_space, observation).tolist()
                no_action = [np.nan] * len(self.actions)
                rows.append([*seen, *no_action, reward, total, terminated])
                if terminated or truncated:
                    break
                now = values | {name: signal[k] for name, signal in signals.items()}
                try:
                    self._set(env.unwrapped, {name: now[name] for name in signals})
                    action = self._act(env.action_space, self._disturbed("observation", observation, now))
                    action = self._disturbed("action", action, now)
                    rows[-1][len(seen) : -len(_OUTPUTS)] = _entries(env.action_space, action)
                    if k + 1 < len(t):
                        observation, gain, terminated, truncated, _ = env.step(action)
                        reward, total = float(gain), total + float(gain)
                except Exception as error:
                    if k == 0:
                        raise
                    raise stopped_by(error, self._outputs(t, rows)) from error
        if len(rows) < len(t):
            ending = "terminated" if terminated else "was truncated"
            raise SimulationError(f"The episode {ending} at time {t[k]:g}.", self._outputs(t, rows))
        return self._outputs(t, rows)

    def _outputs(self, t: np.ndarray, rows: list[list[Any]]) -> dict[str, np.ndarray]:
        names = [*self.observations, *self.actions, *_OUTPUTS]
        outputs = dict(zip(names, np.array(rows, float).T, strict=True))
        return outputs | {"time": t[: len(rows)], "terminated": outputs["terminated"].astype(bool)}

    def _start(self, env: gymnasium.Env, seed: int, parameters: dict[str, Any]) -> Any:
        core: Any = env.unwrapped
        own_reset = core.reset

        def reset(*, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
            observation, info = own_reset(seed=seed, options=options)
            changed = self._set(core, parameters)
            if self.reset:
                untargeted = {name: value for name, value in parameters.items() if name not in self.targets}
                return self.reset(core, **untargeted), info
            if changed and hasattr(core, "_get_obs"):
                return core._get_obs(), info
            if "state" in changed:
                if np.shape(core.state) != np.shape(observation):
                    raise FalsumError("The observation of a given state is unknown: give a 'reset' function.")
                return np.array(core.state, np.asarray(observation).dtype), info
            return observation, info

        core.reset = reset  # innermost, so that wrappers see the searched state
        if hasattr(self.policy, "reset"):
            self.policy.reset()
        return env.reset(seed=seed)[0]

    def _set(self, core: Any, values: Mapping[str, Any]) -> set[str]:
        changed = set()
        for name, (attribute, index) in self.targets.items():
            if name in values and attribute not in _DISTURBED:
                value = values[name]
                if index is not None:
                    value = np.array(getattr(core, attribute), float)
                    value.flat[index] = values[name]
                setattr(core, attribute, value)
                changed.add(attribute)
        return changed

    def _disturbed(self, what: str, value: Any, now: Mapping[str, Any]) -> Any:
        for name, (attribute, index) in self.targets.items():
            if attribute == what:
                value = np.array(value, np.result_type(np.asarray(value), np.float32))
                value.flat[slice(None) if index is None else index] += now[name]
        return value

    def _act(self, space: gymnasium.Space, observation: Any) -> Any:
        observation = deepcopy(observation)  # a policy may normalise it in place
        if hasattr(self.policy, "predict"):  # as in Stable-Baselines3
            action = self.policy.predict(observation, deterministic=True)[0]
        else:
            action = self.policy(observation)
        if isinstance(space, gymnasium.spaces.Discrete) and isinstance(action, np.ndarray):
            return action.item()  # environments use it as a key
        return action


def _entries(space: gymnasium.Space, action: Any) -> list[Any]:
    """An action's numbers, in the order of its space."""
    if isinstance(space, gymnasium.spaces.Dict):
        return [entry for key, part in space.items() for entry in _entries(part, action[key])]
    if isinstance(space, gymnasium.spaces.Tuple):
        return [entry for k, part in enumerate(space) for entry in _entries(part, action[k])]
    return np.ravel(action).tolist()


def _flat(space: gymnasium.Space, observation: Any) -> np.ndarray:
    if isinstance(space, gymnasium.spaces.Box | gymnasium.spaces.Discrete):
        return np.ravel(observation)
    return np.asarray(gymnasium.spaces.flatten(space, observation))
