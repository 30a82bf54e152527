from types import SimpleNamespace

import numpy as np
import pytest

import falsum

gymnasium = pytest.importorskip("gymnasium")


def damp(observation):
    return np.array([-0.1 * observation[2]], np.float32)


def test_it_equals_a_plain_loop_over_the_environment():
    model = falsum.load_model(
        "gymnasium",
        env="Pendulum-v1",
        policy=damp,
        observations=["cos", "sin", "spin"],
        inputs={"push": (-1, 1), "noise": (-1, 1)},
        parameters={"state[0]": (-3, 3), "m": (1, 2)},
        targets={"push": "action[0]", "noise": "observation[2]"},
        horizon=12,  # longer than the environment's own time limit
    )
    push, noise = np.random.default_rng(0).uniform(-1, 1, (2, len(model.time)))
    trace = model.simulate(push=push, noise=noise, m=1.5, seed=7, **{"state[0]": 2.0})

    env = gymnasium.make("Pendulum-v1").unwrapped
    env.reset(seed=7)
    env.state[0], env.m = 2.0, 1.5
    observation = env._get_obs()
    for k in range(len(model.time)):
        assert [trace[name][k] for name in ("cos", "sin", "spin")] == observation.tolist()
        observation[2] += noise[k]
        action = damp(observation)
        action[0] += push[k]
        assert trace["action"][k] == action[0]
        observation = env.step(action)[0]


def cartpole(**options):
    options = {"env": "CartPole-v1", "policy": lambda _: 1, "parameters": {"state[2]": (-0.1, 0.1)}} | options
    return falsum.load_model("gymnasium", horizon=1, **options)


def test_an_episode_that_terminates_ends_the_trace():
    trace = cartpole().simulate(**{"state[2]": 0.0625})
    steps = len(trace.time) - 1
    assert trace["observation[2]"][0] == 0.0625 and "terminated" in trace.stopped
    assert trace["terminated"].tolist() == [False] * steps + [True]
    assert trace["total_reward"][-1] == steps
    assert np.isnan(trace["action"][-1]) and (trace["action"][:-1] == 1).all()


class Corridor(gymnasium.Env):
    """Truncates the episode beyond 3."""

    observation_space = gymnasium.spaces.Box(-9, 9, (1,))
    action_space = gymnasium.spaces.Dict(
        gait=gymnasium.spaces.Discrete(3), stride=gymnasium.spaces.Box(0, 2, (2,))
    )

    def reset(self, *, seed=None, options=None):
        self.x = 0.0
        return np.zeros(1, "f"), {}

    def step(self, action):
        self.x += action["stride"][0]
        assert self.x > -2, "fell off"
        return np.array([self.x], "f"), 0, False, self.x > 3, {}


def corridor(stride):
    action = {"stride": np.array([stride, 0.5]), "gait": 2}
    return falsum.load_model(
        "gymnasium",
        env=Corridor,
        policy=lambda _: action,
        observations=["x"],
        horizon=9,
        parameters={"start": (0, 0)},
        targets={"start": "x"},
    )


def test_a_truncated_episode_is_judged_with_its_last_observation():
    trace = corridor(2).simulate(start=0)
    assert trace["x"].tolist() == [0, 2, 4] and "truncated" in trace.stopped
    assert [trace[f"action[{i}]"][0] for i in range(3)] == [2, 2, 0.5]
    assert falsum.falsify(corridor(2), "always(x < 3.5)", budget=2).verdict == "violated"
    assert falsum.falsify(corridor(2), "eventually(x > 5)", budget=2).verdict == "unknown"


def test_an_environments_assertion_comes_with_the_episode_so_far():
    trace = corridor(-0.75).simulate(start=0)
    assert "fell off" in trace.assertion and trace["x"].tolist() == [0, -0.75, -1.5]


def test_a_discrete_action_may_be_an_array_without_dimensions():
    options = {"env": "FrozenLake-v1", "env_options": {"is_slippery": False}, "horizon": 3}
    model = falsum.load_model("gymnasium", policy=lambda _: np.array(2), **options)
    assert model.simulate()["observation[0]"].tolist() == [0, 1, 2, 3]


def test_wrappers_see_the_searched_state():
    def make():
        return gymnasium.wrappers.TransformObservation(gymnasium.make("CartPole-v1"), lambda o: 2 * o, None)

    assert cartpole(env=make).simulate(**{"state[2]": 0.0625})["observation[2]"][0] == 0.125


def test_a_reset_function_takes_the_other_parameters():
    def reset(env, speed):
        env.state = np.array([0, speed, 0, 0])
        return env.state

    assert cartpole(reset=reset, parameters={"speed": (0, 1)}).simulate(speed=0.5)["observation[1]"][0] == 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"env": "CartPol-v1"}, "CartPole"),
        ({"parameters": {"gravty": (9, 10)}}, "Did you mean 'gravity'"),
        ({"parameters": {"state[4]": (0, 1)}}, "4 entries"),
        ({"inputs": {"push": (0, 1)}, "targets": {"push": "action"}}, "Nothing can be added"),
        ({"observations": ["x"]}, "1 names for 4 entries"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(falsum.FalsumError, match=message):
        cartpole(**options)


def test_a_policy_cannot_change_the_recorded_observation():
    def scaling(observation):
        observation *= 0.5
        return damp(2 * observation)

    models = [falsum.load_model("gymnasium", env="Pendulum-v1", policy=p, horizon=1) for p in (damp, scaling)]
    plain, scaled = (model.simulate(seed=1)["observation[2]"] for model in models)
    assert scaled == pytest.approx(plain)


class Road(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(-99, 99, (1,)), gymnasium.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        self.cars = [SimpleNamespace(speed=1.0, position=np.zeros(2)) for _ in range(2)]
        self.vehicle = self.cars[0]
        return self._get_obs(), {}

    def _get_obs(self):
        return np.float32([self.cars[1].position[0] - self.vehicle.position[0]])

    def step(self, action):
        self.vehicle.position[0] += self.vehicle.speed
        gap = self._get_obs()[0]
        info = {"crashed": gap <= 0, "reward": 7, "costs": {"fuel": self.vehicle.speed}, "car": self.vehicle}
        return self._get_obs(), 0, False, False, info | ({"late": 1} if gap < -3 else {})


def road(**targets):
    targets = {"speed": "vehicle.speed", "ahead": "cars[1].position[0]"} | targets
    parameters = {"speed": (1, 3), "ahead": (4, 9)}
    return falsum.load_model(
        "gymnasium", env=Road, policy=lambda _: 0, parameters=parameters, targets=targets, horizon=3
    )


def test_targets_may_be_nested_and_info_gives_outputs():
    trace = road().simulate(speed=2, ahead=5)
    assert trace["observation[0]"].tolist() == [5, 3, 1, -1]
    assert np.isnan(float(trace["crashed"][0])) and trace["crashed"][1:].tolist() == [False, False, True]
    assert (trace["costs.fuel"][1], trace["info.reward"][1], trace["reward"][1]) == (2, 7, 0)
    for formula in "always(not crashed)", "always(info.late < 1)":
        assert falsum.falsify(road(), formula, budget=20).verdict == "violated"
    for target, message in ("vehicle.sped", "Did you mean 'speed'"), ("cars[2].speed", "2 entries"):
        with pytest.raises(falsum.FalsumError, match=message):
            road(speed=target)


def test_a_reset_function_may_reset_with_options():
    def reset(env, start):
        return env.reset(options={"low": start, "high": start})[0]

    trace = cartpole(reset=reset, parameters={"start": (0, 0.2)}).simulate(start=0.125)
    assert trace["observation[0]"][0] == 0.125


@pytest.mark.parametrize("reset", [lambda env, gravity: env.reset(), lambda env, gravity: None])
def test_a_reset_function_returns_the_observation_alone(reset):
    with pytest.raises(falsum.FalsumError, match="observation alone"):
        cartpole(reset=reset, parameters={"gravity": (9, 10)}).simulate(gravity=9)
