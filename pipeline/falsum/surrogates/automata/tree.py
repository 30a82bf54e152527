"""All runs as one tree, in arrays that compiled code can read. Node 0 is the start of every run."""

from typing import NamedTuple, Self

import numpy as np

from falsum.compiling import compiled

MOST_NODES = 1 << 20  # beyond these, runs still teach the contexts, but are no longer remembered


class Tree(NamedTuple):
    """By node. A noisy system may give a node several children for one command."""

    size: np.ndarray  # one number
    parent: np.ndarray
    command: np.ndarray  # that led here
    reply: np.ndarray  # to that command
    depth: np.ndarray
    first_child: np.ndarray  # 0 for none, as in `sibling`
    sibling: np.ndarray

    @classmethod
    def empty(cls) -> Self:
        """Memory is taken only as the tree grows, since untouched zeros need none."""
        return cls(np.ones(1, np.int64), *(np.zeros(MOST_NODES, np.int32) for _ in cls._fields[1:]))


@compiled
def child(tree: Tree, node: int, command: int, reply: int) -> int:
    """-1 if there is none, or if `node` is -1. A `reply` of -1 stands for any."""
    found = tree.first_child[node] if node >= 0 else 0
    while found:
        if tree.command[found] == command and (reply < 0 or tree.reply[found] == reply):
            return found
        found = tree.sibling[found]
    return -1


@compiled
def add_child(tree: Tree, node: int, command: int, reply: int) -> int:
    """-1 if the tree is full."""
    new = tree.size[0]
    if node < 0 or new == len(tree.parent):
        return -1
    tree.size[0] += 1
    tree.parent[new], tree.command[new], tree.reply[new] = node, command, reply
    tree.depth[new] = tree.depth[node] + 1
    tree.sibling[new], tree.first_child[node] = tree.first_child[node], new
    return new


@compiled
def path(tree: Tree, node: int) -> tuple[np.ndarray, np.ndarray]:
    """The commands and the replies that lead to a node."""
    commands, replies = np.empty(tree.depth[node], np.int64), np.empty(tree.depth[node], np.int64)
    for step in range(len(commands) - 1, -1, -1):
        commands[step], replies[step] = tree.command[node], tree.reply[node]
        node = tree.parent[node]
    return commands, replies


@compiled
def known_replies(tree: Tree, word: np.ndarray) -> np.ndarray:
    """Those to as much of a word as some run began with."""
    replies, node = np.empty(len(word), np.int64), 0
    for step in range(len(word)):
        node = child(tree, node, word[step], -1)
        if node < 0:
            return replies[:step]
        replies[step] = tree.reply[node]
    return replies
