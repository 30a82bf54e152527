"""What each command did after each recent history. Runs that end alike are often in the same state.

An exchange is a command with its reply. A run's contexts are its last reply, its last one, two, three and
five exchanges, and its landmark: of all its exchanges, the one that was discovered last. The landmark
outlasts the idle exchanges that push everything else out of the others.
"""

from typing import NamedTuple, Self

import numpy as np

from falsum.compiling import compiled

LENGTHS = (0, 1, 2, 3, 5)  # in exchanges; 0 is the last reply alone
LANDMARK = len(LENGTHS)  # its place among a run's contexts
LEVELS = LANDMARK + 1
_CELLS = 1 << 23  # of context and command, which bounds the memory at 50 MB
_MOST = 1 << 17  # contexts
_MIXER = 0x2545F4914F6CDD1D  # an odd number with scattered bits, for hashing


class Contexts(NamedTuple):
    """Numbered from 1 in the order of discovery. Context 0 stands for any that is unknown."""

    size: np.ndarray  # one number
    slots: np.ndarray  # a hash table of contexts
    key: np.ndarray
    node: np.ndarray  # the shallowest node of the tree that has this context
    visits: np.ndarray
    tries: np.ndarray  # [context, command], up to 255
    reply: np.ndarray  # [context, command]
    varied: np.ndarray  # [context, command]: it got different replies, so the context hides some state
    members: np.ndarray  # [level, index]: the contexts of each level
    counts: np.ndarray  # [level]

    @classmethod
    def empty(cls, commands: int) -> Self:
        most = min(_MOST, _CELLS // commands)
        return cls(
            size=np.ones(1, np.int64),
            slots=np.zeros(2 * _MOST, np.int32),
            key=np.zeros(most, np.int64),
            node=np.zeros(most, np.int32),
            visits=np.zeros(most, np.int32),
            tries=np.zeros((most, commands), np.uint8),
            reply=np.zeros((most, commands), np.int32),
            varied=np.zeros((most, commands), np.bool_),
            members=np.zeros((LEVELS, most // 4), np.int32),  # the short levels leave room for the long
            counts=np.zeros(LEVELS, np.int64),
        )


@compiled
def _mixed(key: int, number: int) -> int:
    key = (key + number + 1) * _MIXER
    return key ^ (key >> 29)


@compiled
def _find(contexts: Contexts, level: int, key: int, node: int) -> int:
    """With a `node` that has it, a new context is added while there is room."""
    key, mask = _mixed(key, level), len(contexts.slots) - 1
    slot = key & mask
    while contexts.slots[slot] and contexts.key[contexts.slots[slot]] != key:
        slot = (slot + 1) & mask
    found = contexts.slots[slot]
    has_room = contexts.size[0] < len(contexts.key) and contexts.counts[level] < contexts.members.shape[1]
    if not found and node >= 0 and has_room:
        found = contexts.slots[slot] = contexts.size[0]
        contexts.key[found], contexts.node[found] = key, node
        contexts.members[level, contexts.counts[level]] = found
        contexts.size[0] += 1
        contexts.counts[level] += 1
    return found


@compiled
def advance(
    contexts: Contexts, own: np.ndarray, commands: np.ndarray, replies: np.ndarray, steps: int, node: int
) -> None:
    """Turn a run's `own` contexts into those after so many steps, from those a step earlier.

    With the `node` that it has reached there, contexts are added; with -1, they are only looked up.
    """
    own[0] = _find(contexts, 0, replies[steps - 1] if steps else -1, node)
    key, length = 0, 0
    for level in range(1, LANDMARK):
        while length < LENGTHS[level]:
            length += 1
            at = steps - length
            key = _mixed(_mixed(key, commands[at]), replies[at]) if at >= 0 else _mixed(key, -2)
        own[level] = _find(contexts, level, key, node)
    # Landmarks are added with their exchange, so the one with the highest number was discovered last.
    own[LANDMARK] = max(own[LANDMARK], _find(contexts, LANDMARK, own[1], node))


@compiled
def record(contexts: Contexts, own: np.ndarray, command: int, reply: int, trapped: bool) -> None:
    """In a short context, a command that has worked once keeps that reply: it may well work again."""
    for level in range(LEVELS):
        context = own[level]
        if context:
            tries = contexts.tries[context, command]
            if tries and contexts.reply[context, command] != reply:
                contexts.varied[context, command] = True
            if not tries or not trapped or 1 < level < LANDMARK:
                contexts.reply[context, command] = reply
            contexts.tries[context, command] = min(tries + 1, 255)
