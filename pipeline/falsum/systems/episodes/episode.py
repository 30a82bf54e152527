"""An environment under a policy, as a model's function."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import gymnasium
import numpy as np

from falsum.errors import FalsumError, SimulationError
from falsum.systems.episodes.targets import DISTURBED, Target
from falsum.systems.stepping.driver import Branching
from falsum.systems.stepping.run import Job, Run
from falsum.systems.stepping.steppable import Steppable

OUTPUTS = ("reward", "total_reward", "terminated")
_SNAPSHOTS = 8  # a run; copying a small environment costs as much as dozens of its steps
_MOST_ENTRIES = 64  # a larger array in `info` is an image or a map, and no signal
_TRIAL = 4  # samples that an episode and its copy must agree on


@dataclass
class Episode(Steppable):
    """Sample k holds the observation after k steps, the action then taken and the reward just received."""

    env: Any
    env_options: dict[str, Any]
    policy: Any
    reset: Any
    observations: list[str] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)
    infos: dict[str, str] = field(default_factory=dict)  # for each output that `info` gives, its key there
    targets: dict[str, Target] = field(default_factory=dict)
    trial: Job | None = None  # with which to try whether it can be copied

    def make(self) -> gymnasium.Env:
        if callable(self.env):
            return self.env(**self.env_options)
        try:  # the model's horizon takes the place of the environment's time limit
            return gymnasium.make(
                self.env, max_episode_steps=-1, disable_env_checker=True, **self.env_options
            )
        except (gymnasium.error.Error, TypeError) as error:
            raise FalsumError(f"Gymnasium cannot make {self.env!r}: {error}") from None

    def record(self, name: str) -> str | None:
        """Some entries of `info` come only in some steps, and so were not seen when it was loaded."""
        if not name.startswith("info."):
            return None
        self.infos[name] = name.removeprefix("info.")
        return ""

    @cached_property
    def branching(self) -> Branching:
        return Branching(_SNAPSHOTS if self._copies_agree() else 0)

    def _copies_agree(self) -> bool:
        """Many environments keep state where a copy does not reach it, as in a physics engine."""
        if self.trial is None or len(self.trial.t) <= 2 * _TRIAL:
            return False
        rows: list[list[Any]] = [[], []]
        try:
            with closing(self.start(self.trial, None)) as original:
                original.advance(0, _TRIAL, [])
                snapshot = original.snapshot()
                original.advance(_TRIAL, 2 * _TRIAL, rows[0])
            with closing(self.start(self.trial, snapshot)) as copy:
                copy.advance(_TRIAL, 2 * _TRIAL, rows[1])
        except Exception:  # which includes an episode that ends too soon to tell
            return False
        return repr(rows[0]) == repr(rows[1])

    def start(self, job: Job, snapshot: "State | None") -> "EpisodeRun":
        if snapshot is not None:
            return EpisodeRun(self, job, self.copied(snapshot))
        env = self.make()
        try:
            return EpisodeRun(self, job, State(env, self.policy, *self._reset(env, dict(job.parameters))))
        except BaseException:
            env.close()
            raise

    def copied(self, state: "State") -> "State":
        """A policy may be large, so only one that has a `reset`, and thus a state, is copied."""
        return deepcopy(state, {} if hasattr(self.policy, "reset") else {id(self.policy): self.policy})

    def _reset(self, env: gymnasium.Env, parameters: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        core: Any = env.unwrapped
        own_reset, seed = core.reset, parameters.pop("seed", 0)

        def reset(*, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
            core.reset = own_reset  # which the user's function may call too, with options of its own
            try:
                return searched_reset(seed, options)
            finally:
                core.reset = reset

        def searched_reset(seed: int | None, options: Any) -> tuple[Any, Any]:
            observation, info = own_reset(seed=seed, options=options)
            changed = self.set(core, parameters)
            info = {} if changed or self.reset else info  # it would tell of the state before
            if self.reset:
                untargeted = {name: value for name, value in parameters.items() if name not in self.targets}
                return _only_observation(core, self.reset(core, **untargeted)), info
            return (_observation_after(changed, core, observation) if changed else observation), info

        if hasattr(self.policy, "reset"):
            self.policy.reset()
        core.reset = reset  # innermost, so that wrappers see the searched state
        try:
            return env.reset(seed=seed)
        finally:
            del core.reset

    def set(self, core: Any, values: Mapping[str, Any]) -> list[Target]:
        """Returns the targets that these values have."""
        changed = []
        for name, target in self.targets.items():
            if name in values and target.path[0] not in DISTURBED:
                target.set(core, values[name])
                changed.append(target)
        return changed


def _only_observation(core: Any, returned: Any) -> Any:
    with_info = isinstance(returned, tuple) and len(returned) == 2 and isinstance(returned[1], dict)
    if returned is None or (with_info and not isinstance(core.observation_space, gymnasium.spaces.Tuple)):
        raise FalsumError("'reset' must return the first observation alone, as in `return env.reset()[0]`.")
    return returned


def _observation_after(changed: list[Target], core: Any, before: Any) -> Any:
    """Gymnasium has no call that observes without stepping, so this goes by its environments' customs."""
    if hasattr(core, "_get_obs"):
        return core._get_obs()
    if hasattr(getattr(core, "observation_type", None), "observe"):  # highway-env
        return core.observation_type.observe()
    if all(target.path[0] != "state" for target in changed):
        return before
    if np.shape(core.state) != np.shape(before):
        raise FalsumError("The observation of a given state is unknown: give a 'reset' function.")
    return np.array(core.state, np.asarray(before).dtype)


@dataclass
class State:
    env: gymnasium.Env
    policy: Any
    observation: Any
    info: dict[str, Any]
    reward: float = 0.0
    total: float = 0.0
    terminated: bool = False
    truncated: bool = False


class EpisodeRun(Run):
    """A row is the numbers of one sample, and the entries of its `info`."""

    def __init__(self, episode: Episode, job: Job, state: State) -> None:
        self._episode, self.job, self._state = episode, job, state

    def advance(self, first: int, end: int, rows: list[Any]) -> None:
        episode, state, t = self._episode, self._state, self.job.t
        for k in range(first, end):
            seen = flat(state.env.observation_space, state.observation).tolist()
            numbers = [*seen, *[np.nan] * len(episode.actions), state.reward, state.total, state.terminated]
            info = dict(single_values(state.info)) if episode.infos else {}
            rows.append((numbers, [info.get(key) for key in episode.infos.values()]))
            if state.terminated or state.truncated:
                if k + 1 == len(t):
                    return
                ending = "terminated" if state.terminated else "was truncated"
                raise SimulationError(f"The episode {ending} at time {t[k]:g}.")
            try:
                action = self._action({name: signal[k] for name, signal in self.job.inputs.items()})
                numbers[len(seen) : -len(OUTPUTS)] = entries(state.env.action_space, action)
                if k + 1 < len(t):
                    state.observation, gain, state.terminated, state.truncated, state.info = state.env.step(
                        action
                    )
                    state.reward, state.total = float(gain), state.total + float(gain)
            except Exception:
                if k == 0:  # a policy that never works is a failure, and no short episode
                    rows.clear()
                raise

    def _action(self, inputs: dict[str, Any]) -> Any:
        state, values = self._state, {**self.job.parameters, **inputs}
        self._episode.set(state.env.unwrapped, inputs)
        observation = deepcopy(state.observation)  # a policy may normalise it in place
        observation = self._disturbed("observation", observation, values)
        if hasattr(state.policy, "predict"):  # as in Stable-Baselines3
            action = state.policy.predict(observation, deterministic=True)[0]
        else:
            action = state.policy(observation)
        if isinstance(state.env.action_space, gymnasium.spaces.Discrete) and isinstance(action, np.ndarray):
            return action.item()  # environments use it as a key
        return self._disturbed("action", action, values)

    def _disturbed(self, what: str, value: Any, values: Mapping[str, Any]) -> Any:
        for name, target in self._episode.targets.items():
            if target.path[0] == what:
                value = target.added_to(value, values[name])
        return value

    def outputs(self, rows: list[Any]) -> dict[str, Any]:
        numbers, infos = zip(*rows, strict=True)
        names = [*self._episode.observations, *self._episode.actions, *OUTPUTS]
        outputs: dict[str, Any] = dict(zip(names, np.array(numbers, float).T, strict=True))
        outputs["terminated"] = outputs["terminated"].astype(bool)
        return outputs | dict(
            zip(self._episode.infos, map(_with_gaps, zip(*infos, strict=True)), strict=True)
        )

    def snapshot(self) -> State:
        return self._episode.copied(self._state)

    def close(self) -> None:
        self._state.env.close()


def _with_gaps(values: tuple[Any, ...]) -> Any:
    """Where `info` lacks an entry, text is empty and anything else NaN."""
    return [value or "" for value in values] if any(isinstance(value, str) for value in values) else values


def single_values(info: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The numbers, Booleans and texts in an `info`, by names such as `rewards.collision` and `force[0]`."""
    for key, value in info.items():
        if isinstance(value, Mapping):
            yield from single_values(value, f"{prefix}{key}.")
        elif isinstance(value, Real | str | np.bool_):
            yield f"{prefix}{key}", value
        elif isinstance(value, np.ndarray) and value.dtype.kind in "fiub" and value.size <= _MOST_ENTRIES:
            names = [f"{prefix}{key}[{i}]" for i in range(value.size)] if value.ndim else [f"{prefix}{key}"]
            yield from zip(names, value.ravel().tolist(), strict=True)


def entries(space: gymnasium.Space, action: Any) -> list[Any]:
    """An action's numbers, in the order of its space."""
    if isinstance(space, gymnasium.spaces.Dict):
        return [entry for key, part in space.items() for entry in entries(part, action[key])]
    if isinstance(space, gymnasium.spaces.Tuple):
        return [entry for k, part in enumerate(space) for entry in entries(part, action[k])]
    return np.ravel(action).tolist()


def flat(space: gymnasium.Space, observation: Any) -> np.ndarray:
    if isinstance(space, gymnasium.spaces.Box | gymnasium.spaces.Discrete):
        return np.ravel(observation)
    return np.asarray(gymnasium.spaces.flatten(space, observation))
