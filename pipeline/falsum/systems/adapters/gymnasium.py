"""A Gymnasium environment under a given policy, with its initial state and disturbances searched."""

from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

from falsum.errors import FalsumError, unknown_name
from falsum.systems.execution import extra
from falsum.systems.model import Model
from falsum.systems.outputs import CLOCKS
from falsum.systems.references import resolve, resolve_function
from falsum.systems.stepping.run import Job

with extra("gym", "A Gymnasium model"):
    import gymnasium

    from falsum.systems.episodes.episode import OUTPUTS, Episode, entries, flat, single_values
    from falsum.systems.episodes.targets import Target

_DISCRETE = (gymnasium.spaces.Discrete, gymnasium.spaces.MultiDiscrete, gymnasium.spaces.MultiBinary)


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
    added, or an attribute of the environment such as `state[i]` or `vehicle.speed`, which it sets.
    Parameters without a target go to `reset(env, **parameters)`, which returns the first observation.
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
        info = probe.reset(seed=0)[1]
        step = step or getattr(core, "dt", None) or getattr(core, "tau", None) or 1.0
        model = Model(episode, horizon=horizon, step=step, name=type(core).__name__, **options)
        for name in (targets or {}).keys() - model.variables.keys():
            raise unknown_name("input or parameter", name, model.variables)
        _name_outputs(episode, model, probe, observations)
        for name in model.variables:
            if name in (targets or {}) or name in model.inputs or not reset:
                episode.targets[name] = Target.of((targets or {}).get(name, name), probe)
        _name_infos(episode, model, probe, info)
    middle = {name: rules.value((rules.low + rules.high) / 2) for name, rules in model.variables.items()}
    episode.trial = Job.of(
        model.time, middle | {name: model.signal(name, middle[name]) for name in model.inputs}
    )
    return model


def _name_outputs(
    episode: Episode, model: Model, probe: gymnasium.Env, observations: Sequence[str] | None
) -> None:
    size = len(flat(probe.observation_space, probe.observation_space.sample()))
    episode.observations = list(observations or (f"observation[{i}]" for i in range(size)))
    if len(episode.observations) != size:
        raise FalsumError(f"'observations' has {len(episode.observations)} names for {size} entries.")
    size = len(entries(probe.action_space, probe.action_space.sample()))
    episode.actions = [f"action[{i}]" for i in range(size)] if size > 1 else ["action"]
    outputs = [*episode.observations, *episode.actions, *OUTPUTS]
    for name in model.variables.keys() & outputs:
        raise FalsumError(f"'{name}' is an output. Use another name, and say in 'targets' what it acts on.")
    model.outputs = dict.fromkeys(outputs, "") | model.outputs
    discrete = episode.observations if isinstance(probe.observation_space, _DISCRETE) else []
    model.held = (*(model.held or ()), *discrete, *episode.actions, *OUTPUTS)


def _name_infos(episode: Episode, model: Model, probe: gymnasium.Env, info: Mapping[str, Any]) -> None:
    """An entry has its own name, unless that is taken. Many environments give theirs only after a step."""
    probe.action_space.seed(0)
    with suppress(Exception):  # it need not take every action of its space
        info = {**info, **probe.step(probe.action_space.sample())[4]}
    taken = {*model.variables, *episode.observations, *episode.actions, *OUTPUTS, *CLOCKS, "t"}
    for key, _ in single_values(info):
        name = f"info.{key}" if key in taken else key
        episode.infos[name] = key
        model.outputs.setdefault(name, "")
