"""Where a step is likely to show something new.

A step is classed by what is known of it beforehand, such as the longest context in which its command was
tried. Each class has a rate: the novelty that its recent steps brought. So the search finds out for itself
how much history this system's state depends on.
"""

from typing import NamedTuple, Self

import numpy as np

from falsum.compiling import compiled
from falsum.surrogates.automata.contexts import LANDMARK, LEVELS, Contexts, advance, record
from falsum.surrogates.automata.tree import MOST_NODES, Tree, add_child, child

WORKS, TRAPS, VARIES = range(3)  # what a command is expected to do
_WORTH = np.array([1.0, 1.0, 0.1, 0.01, 0.002, 0.0])  # of discovering a context of each level
_TRAP_EVIDENCE = 12  # a reply is a trap once it has been followed by itself so often, and hardly by another
_NOISE_MARGIN = 2.0  # a trap may seem to be left this much more often than noise alone would explain
_USUALLY = 0.25  # a command that works this often is one of the reliable ones
_LONGEST_TAIL = 3  # steps in a trap that the tree keeps
_MEMORY = 0.998  # the weight that a class's record keeps at each of its steps
_RARITY = 3.0  # a step just after an exchange that was never seen again promises this much more
_CAUTION = 4.0  # the power of the chance to survive a step, at the start of a run
_LEAST = 1e-3  # of the best command's novelty, which every command is granted


class Knowledge(NamedTuple):
    tree: Tree
    contexts: Contexts
    node_contexts: np.ndarray  # [node, level]
    followed: np.ndarray  # [reply]: how often any reply followed it
    left: np.ndarray  # [reply]: how often that was another one
    trap: np.ndarray  # [reply]: nothing else follows it, as with an error state
    repeats: np.ndarray  # the steps that an earlier run had made too, and those that then got another reply
    tried: np.ndarray  # [command]: in situations that were new to it
    worked: np.ndarray  # [command]: how often it then led into no trap
    usual: np.ndarray  # [command]: its latest reply that was no trap
    gained: np.ndarray  # [class of step]
    spent: np.ndarray  # [class of step]
    prior: np.ndarray  # [class of step]

    @classmethod
    def empty(cls, commands: int, replies: int) -> Self:
        # A class is: levels at which it was tried, outcome, reliability, whether tried since the landmark.
        by_outcome = np.array([[0.3, 0.3, 0.6], [0.01, 0.02, 0.05], [0.3, 0.3, 0.6]])
        prior = (0.5 ** np.arange(LEVELS))[:, None, None, None] * by_outcome[:, :, None] * [1.0, 0.5]
        knowledge = cls(
            tree=Tree.empty(),
            contexts=Contexts.empty(commands),
            node_contexts=np.zeros((MOST_NODES, LEVELS), np.int32),
            followed=np.zeros(replies),
            left=np.zeros(replies),
            trap=np.zeros(replies, np.bool_),
            repeats=np.zeros(2),
            tried=np.zeros(commands),
            worked=np.zeros(commands),
            usual=np.zeros(commands, np.int64),
            gained=np.zeros(prior.size),
            spent=np.zeros(prior.size),
            prior=prior.ravel(),
        )
        nothing = np.empty(0, np.int64)
        advance(knowledge.contexts, knowledge.node_contexts[0], nothing, nothing, 0, 0)
        return knowledge

    def reliability(self) -> np.ndarray:
        """By command: the chance that it leads into no trap, in a situation that is new to it."""
        return _reliability(self.worked, self.tried)


@compiled
def _reliability(worked: np.ndarray, tried: np.ndarray) -> np.ndarray:
    return (worked + 0.2) / (tried + 2)


@compiled
def _outlook(known: Knowledge, own: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """By command, for a run with these contexts: the step's class, the reply to expect or -1, the novelty
    to expect, and the chance to stay out of traps."""
    tries, replies, varied = known.contexts.tries, known.contexts.reply, known.contexts.varied
    size, chances = len(known.tried), _reliability(known.worked, known.tried)
    kinds, expected = np.empty(size, np.int64), np.empty(size, np.int64)
    novelty, survival = np.empty(size), np.empty(size)
    for command in range(size):
        levels = LANDMARK
        while levels and not tries[own[levels - 1], command]:
            levels -= 1
        works = chances[command]
        if levels:
            context = own[levels - 1]
            reply = replies[context, command]
            outcome = TRAPS if known.trap[reply] else VARIES if varied[context, command] else WORKS
            survival[command], weight = outcome != TRAPS, 1 / np.sqrt(float(tries[context, command]))
        else:
            reply, outcome = -1, WORKS
            survival[command], weight = works, np.sqrt(2 * works)
        reliability = int(known.worked[command] > 0) + int(works > _USUALLY)
        since_landmark = int(tries[own[LANDMARK], command] > 0)
        kind = ((levels * 3 + outcome) * 3 + reliability) * 2 + since_landmark
        novelty[command] = weight * (known.gained[kind] + known.prior[kind]) / (known.spent[kind] + 1)
        kinds[command], expected[command] = kind, reply
    return kinds, expected, novelty, survival


@compiled
def _prospects(known: Knowledge, own: np.ndarray, node: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `_outlook`, without the class, and with what is known of this very node."""
    _, expected, novelty, survival = _outlook(known, own)
    seen = known.tree.first_child[node] if node >= 0 else 0
    while seen:
        command, reply = known.tree.command[seen], known.tree.reply[seen]
        expected[command], novelty[command], survival[command] = reply, 0, not known.trap[reply]
        seen = known.tree.sibling[seen]
    return expected, novelty, survival


@compiled
def best_steps(known: Knowledge, nodes: np.ndarray, luck: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each node, its most promising command and that promise, with each command's `luck` as a factor."""
    commands, promises = np.zeros(len(nodes), np.int64), np.zeros(len(nodes))
    for i, node in enumerate(nodes):
        if node and known.trap[known.tree.reply[node]]:
            continue
        own = known.node_contexts[node]
        _, novelty, survival = _prospects(known, own, node)
        rarity = 1 + _RARITY / np.sqrt(1 + known.contexts.visits[own[1]])
        for command in range(len(luck)):
            promise = novelty[command] * (1 + survival[command]) * rarity * luck[command]
            if promise > promises[i]:
                commands[i], promises[i] = command, promise
    return commands, promises


@compiled
def continued(known: Knowledge, start: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """A word that begins with `start` and has a command for each of the uniform `draws`.

    It seeks novelty along the replies that it expects. It avoids traps while many steps would be lost in one.
    """
    length, node = len(draws), 0
    word, replies = np.empty(length, np.int64), np.empty(length, np.int64)
    own = known.node_contexts[0].copy()
    for step in range(length):
        expected, novelty, survival = _prospects(known, own, node)
        if step < len(start):
            command = start[step]
        else:
            caution = _CAUTION * (length - step - 1) / length
            least, total = _LEAST * novelty.max() + 1e-12, 0.0
            for command in range(len(novelty)):
                weight = (novelty[command] + least) * (survival[command] + 1e-4) ** caution
                total += weight / np.sqrt(1 + known.worked[command])
                novelty[command] = total
            command = 0
            while novelty[command] < draws[step] * total:
                command += 1
        node = child(known.tree, node, command, -1)
        reply = expected[command]
        # If it does end in a trap, the rest is lost anyway. So the rest is planned for the other case.
        word[step], replies[step] = command, known.usual[command] if reply < 0 or known.trap[reply] else reply
        advance(known.contexts, own, word, replies, step + 1, -1)
    return word


@compiled
def _note_traps(known: Knowledge, replies: np.ndarray, first: int) -> None:
    noise = known.repeats[1] / max(known.repeats[0], 1)
    for step in range(max(first, 1), len(replies)):
        reply = replies[step - 1]
        known.followed[reply] += 1
        known.left[reply] += replies[step] != reply
        is_tight = known.left[reply] <= _NOISE_MARGIN * noise * known.followed[reply]
        known.trap[reply] = known.followed[reply] >= _TRAP_EVIDENCE and is_tight


@compiled
def learn(known: Knowledge, word: np.ndarray, replies: np.ndarray) -> int:
    """Take in a run. Returns its last node, or -1 if the tree is full."""
    tree, contexts, node, first = known.tree, known.contexts, 0, 0
    while first < len(word) and child(tree, node, word[first], replies[first]) >= 0:
        node = child(tree, node, word[first], replies[first])
        first += 1
    differs = first < len(word) and child(tree, node, word[first], -1) >= 0
    known.repeats[0] += first + differs
    known.repeats[1] += differs
    _note_traps(known, replies, first)
    trapped_from = len(word)
    while trapped_from > first and known.trap[replies[trapped_from - 1]]:
        trapped_from -= 1
    end = min(trapped_from + _LONGEST_TAIL, len(word))
    own = known.node_contexts[node].copy()
    for step in range(first, end):
        command, reply = word[step], replies[step]
        trapped, was_trapped = known.trap[reply], step > 0 and known.trap[replies[step - 1]]
        node = add_child(tree, node, command, reply)
        if trapped and was_trapped:
            continue
        kind = _outlook(known, own)[0][command]
        is_new = not contexts.tries[own[1], command]
        record(contexts, own, command, reply, trapped)
        if is_new:
            known.tried[command] += 1
            known.worked[command] += not trapped
        if not trapped:
            known.usual[command] = reply
        before, gain = contexts.size[0], 0.0
        advance(contexts, own, word, replies, step + 1, node)
        for level in range(LEVELS):
            context = own[level]
            contexts.visits[context] += 1
            if context >= before and not trapped:
                gain += _WORTH[level]
            if node >= 0:
                known.node_contexts[node, level] = context
                if tree.depth[node] < tree.depth[contexts.node[context]]:
                    contexts.node[context] = node
        known.gained[kind] = known.gained[kind] * _MEMORY + gain
        known.spent[kind] = known.spent[kind] * _MEMORY + 1
    return node
