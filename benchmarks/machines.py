"""Families of randomly generated state machines, each with one forbidden reply."""

from typing import NamedTuple

import numpy as np

FORBIDDEN = 99
_HALF_A_RUN = 20


class Table(NamedTuple):
    commands: list[str]
    replies: list[str]
    next: list[list[int]]  # [state][command]
    reply: list[list[int]]  # likewise
    forbidden: str


def _table(targets: np.ndarray, replies: np.ndarray) -> Table:
    commands = [f"c{number}" for number in range(targets.shape[1])]
    names = [f"r{number}" for number in range(FORBIDDEN + 1)]
    return Table(commands, names, targets.tolist(), replies.tolist(), names[FORBIDDEN])


def _rarest(targets: np.ndarray) -> int:
    """Of the states that half a run can reach, the one that uniform commands reach least."""
    states, commands = targets.shape
    chances, seen = np.eye(states)[0], np.zeros(states)
    for _ in range(_HALF_A_RUN):
        seen += chances
        chances = np.bincount(targets.ravel(), np.repeat(chances / commands, commands), states)
    return int(np.where(seen > 0, seen, np.inf).argmin())


def protocol(rng: np.random.Generator, states: int = 30, commands: int = 12, strict: bool = True) -> Table:
    """About three commands are valid in each state. The others are fatal, or else ignored."""
    others = np.full(states + 1, states) if strict else np.arange(states + 1)
    targets, replies = np.repeat(others[:, None], commands, 1), np.zeros((states + 1, commands), int)
    usual = rng.integers(1, 12, commands)
    for state in range(1, states):
        parent = rng.integers(max(0, state - 5), state)
        command = rng.choice(np.flatnonzero(replies[parent] == 0))
        targets[parent, command] = state
        replies[parent, command] = usual[command] if rng.random() < 0.6 else rng.integers(1, 12)
    for state in range(states):
        for command in rng.choice(np.flatnonzero(replies[state] == 0), 2, replace=False):
            targets[state, command], replies[state, command] = rng.integers(state + 1), usual[command]
    state = _rarest(targets)
    replies[state, rng.choice(np.flatnonzero(replies[state]))] = FORBIDDEN
    return _table(targets, replies)


def lenient(rng: np.random.Generator) -> Table:
    return protocol(rng, strict=False)


def lock(rng: np.random.Generator, digits: int = 9, commands: int = 5) -> Table:
    """Only every second or third right digit is acknowledged. A wrong one starts again."""
    targets, replies = np.zeros((2, digits + 1, commands), int)
    every = rng.integers(2, 4)
    for done in range(1, digits + 1):
        command = rng.integers(commands)
        targets[done - 1, command] = done
        replies[done - 1, command] = FORBIDDEN if done == digits else 0 if done % every else done
    return _table(targets, replies)


def counter(rng: np.random.Generator, commands: int = 5) -> Table:
    """After a login, ten rounds of one or two commands silently fill a buffer. Any other empties it."""
    order, period = rng.permutation(commands), rng.integers(1, 3)
    full = 2 + 10 * period
    targets, replies = np.zeros((2, full + 1, commands), int)
    for state in range(2):
        targets[state, order[state]] = replies[state, order[state]] = state + 1
    for state in range(2, full):
        targets[state], replies[state] = 2, 3 + np.arange(commands) % 3
        targets[state, order[2 + state % period]] = state + 1
    replies[targets == full] = FORBIDDEN
    return _table(targets, replies)


def timer(rng: np.random.Generator, commands: int = 8) -> Table:
    """Once armed, it times out unless one of three commands comes. Then two more commands break it."""
    order, expired = rng.permutation(commands), 2 + rng.integers(12, 22)
    targets, replies = np.zeros((2, expired + 2, commands), int)
    targets[0, order[0]] = replies[0, order[0]] = 1
    for state in range(1, expired):
        targets[state], replies[state] = state + 1, 2 if state < expired - 1 else 3
        targets[state, order[1:4]], replies[state, order[1:4]] = [0, 1, 1], [4, 2, 2]
    targets[expired, order[4]], replies[expired, order[4]] = expired + 1, 5
    replies[expired + 1, order[5]] = FORBIDDEN
    return _table(targets, replies)


def dense(rng: np.random.Generator, states: int = 60, commands: int = 6) -> Table:
    """Every command is valid, most fall back toward the start, and there are only three replies."""
    targets = (rng.random((states, commands)) ** 3 * np.arange(1, states + 1)[:, None]).astype(int)
    for state in range(1, states):
        targets[rng.integers(state // 2, state), rng.integers(commands)] = state
    replies = rng.integers(3, size=(states, commands))
    replies[_rarest(targets), rng.integers(commands)] = FORBIDDEN
    return _table(targets, replies)


FAMILIES = {family.__name__: family for family in (protocol, lenient, lock, counter, timer, dense)}
