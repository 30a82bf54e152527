"""From the tree of runs to a small machine that agrees with them, by merging nodes that nothing tells apart.

This is evidence-driven state merging in the red-blue frame of Lang, Pearlmutter and Price, "Results of the
Abbadingo One DFA learning competition" (1998). Some nodes are states already. Of their other children, the
one with the most runs below it joins the state that agrees best with it, or else becomes a state itself.
An edge is named by the node that it led to in the tree.
"""

from typing import NamedTuple

import numpy as np

from falsum.compiling import compiled
from falsum.surrogates.automata.machine import UNKNOWN, Machine
from falsum.surrogates.automata.tree import Tree

MOST_STATES = 400  # more come from noise or hidden time, and help nobody
_MOST_WORK = 100_000_000  # edges compared, which takes about a second


class _Graph(NamedTuple):
    """The tree while it is being folded."""

    command: np.ndarray  # [edge]
    reply: np.ndarray  # [edge]
    target: np.ndarray  # [edge]: a node
    sibling: np.ndarray  # [edge]
    first_edge: np.ndarray  # [node]: of one that is no state
    weight: np.ndarray  # [node]: the steps below it
    state: np.ndarray  # [node]: its number as a state, or -1
    edges: np.ndarray  # [state, command]: 0 for none
    surprise: np.ndarray  # [reply]: the evidence that it gives when two nodes agree on it
    pairs: np.ndarray  # room for the pairs of nodes that a fold joins
    moves: np.ndarray  # room for the edges that it moves: the new owner, the edge, and its earlier sibling


def merged(tree: Tree, commands: int, traps: np.ndarray) -> tuple[Machine, int]:
    """The machine, and the work that it took. `traps` marks the replies after which no other comes."""
    size = int(tree.size[0])
    command, reply = tree.command[:size], tree.reply[:size]
    first_edge, sibling, weight, counts = _pruned(tree, commands, traps)
    graph = _Graph(
        command,
        reply,
        np.arange(size, dtype=np.int32),
        sibling,
        first_edge,
        weight,
        np.full(size, -1, np.int32),
        np.zeros((MOST_STATES, commands), np.int32),
        np.log((counts.sum() + 1) / (counts + 0.5)),
        np.empty((size, 2), np.int32),
        np.empty((size, 3), np.int32),
    )
    states, support, work = _merge(graph, traps)
    edges = graph.edges[:states]
    replies = np.where(edges > 0, reply[edges], UNKNOWN)
    targets = np.where(edges > 0, graph.state[graph.target[edges]], UNKNOWN)
    return Machine(targets, replies, support[:states]).with_traps(traps), work + size


@compiled
def _pruned(
    tree: Tree, commands: int, traps: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Edge lists with nothing below a trap, and one edge a command: under noise, the one with most steps.

    Also the weight of each node, and the count of each reply.
    """
    size = tree.size[0]
    first_edge, sibling = np.zeros(size, np.int32), np.zeros(size, np.int32)
    weight, counts, best = np.zeros(size, np.int64), np.zeros(len(traps)), np.zeros(commands, np.int32)
    for node in range(size - 1, -1, -1):
        edge = 0 if node and traps[tree.reply[node]] else tree.first_child[node]
        first = edge
        while edge:
            rival = best[tree.command[edge]]
            if not rival or weight[edge] >= weight[rival]:
                best[tree.command[edge]] = edge
            edge = tree.sibling[edge]
        edge = first
        while edge:
            if best[tree.command[edge]] == edge:
                best[tree.command[edge]] = 0
                sibling[edge], first_edge[node] = first_edge[node], edge
                weight[node] += 1 + weight[edge]
                counts[tree.reply[edge]] += 1
            edge = tree.sibling[edge]
    return first_edge, sibling, weight, counts


@compiled
def _fold(graph: _Graph, edge: int, into: int, keep: bool) -> tuple[float, int]:
    """Lead an edge to the node `into`, and fold what was below it into the graph; undone unless `keep`.

    Returns the evidence for it, which is -1 if two replies clash, and the work.
    """
    command, reply, target, sibling, first_edge, weight, state, edges, surprise, pairs, moves = graph
    below, target[edge] = target[edge], into
    pairs[0, 0], pairs[0, 1] = into, below
    done, found, moved, work, evidence = 0, 1, 0, 0, 0.0
    while done < found and evidence >= 0:
        ours, theirs = pairs[done, 0], pairs[done, 1]
        done += 1
        if keep:
            weight[ours] += weight[theirs]
        other = first_edge[theirs]
        while other and evidence >= 0:
            work += 1
            following = sibling[other]
            own = edges[state[ours], command[other]] if state[ours] >= 0 else first_edge[ours]
            while own and command[own] != command[other]:
                own = sibling[own]
            if own and reply[own] != reply[other]:
                evidence = -1.0
            elif own:
                evidence += surprise[reply[own]]
                pairs[found, 0], pairs[found, 1] = target[own], target[other]
                found += 1
            else:
                moves[moved, 0], moves[moved, 1], moves[moved, 2] = ours, other, following
                moved += 1
                if state[ours] >= 0:
                    edges[state[ours], command[other]] = other
                else:
                    sibling[other], first_edge[ours] = first_edge[ours], other
            other = following
    if not keep:
        target[edge] = below
        for move in range(moved - 1, -1, -1):
            ours, other = moves[move, 0], moves[move, 1]
            if state[ours] >= 0:
                edges[state[ours], command[other]] = 0
            else:
                first_edge[ours], sibling[other] = sibling[other], moves[move, 2]
    return evidence, work + 10


@compiled
def _promote(graph: _Graph, node: int, number: int) -> None:
    graph.state[node], edge = number, graph.first_edge[node]
    while edge:
        graph.edges[number, graph.command[edge]] = edge
        edge = graph.sibling[edge]


@compiled
def _heaviest(graph: _Graph, states: int, traps: np.ndarray, given_up: np.ndarray) -> tuple[int, int]:
    """The state and the command of the open edge with the most steps below it; -1 if none is open."""
    edges, target, state, weight, reply = graph.edges, graph.target, graph.state, graph.weight, graph.reply
    best, best_command, most = -1, -1, -1
    for source in range(states):
        for command in range(edges.shape[1]):
            edge = edges[source, command]
            if not edge or state[target[edge]] >= 0 or traps[reply[edge]] or given_up[source, command]:
                continue
            if weight[target[edge]] > most:
                best, best_command, most = source, command, weight[target[edge]]
    return best, best_command


@compiled
def _merge(graph: _Graph, traps: np.ndarray) -> tuple[int, np.ndarray, int]:
    """Returns the number of states, the evidence for each transition's target, and the work."""
    nodes, support = np.zeros(MOST_STATES, np.int32), np.zeros(graph.edges.shape)
    given_up = np.zeros(graph.edges.shape, np.bool_)
    # Where the evidence is thin, an edge is likely to go where those with its reply or its command went.
    stays = np.zeros(len(traps))
    by_reply, by_command = np.zeros((len(traps), MOST_STATES)), np.zeros((graph.edges.shape[1], MOST_STATES))
    _promote(graph, 0, 0)
    states, work = 1, 0
    while work < _MOST_WORK:
        source, command = _heaviest(graph, states, traps, given_up)
        if source < 0:
            break
        edge, best, best_score = graph.edges[source, command], -1, -np.inf
        reply = graph.reply[edge]
        work += states * graph.edges.shape[1] // 8
        for state in range(states):
            evidence, effort = _fold(graph, edge, nodes[state], False)
            work += effort
            alike = by_reply[reply, state] * (0.3 + by_command[command, state])
            score = evidence + np.log(0.05 + alike + (0.1 + stays[reply]) * (state == source))
            if evidence >= 0 and score > best_score:
                best, best_score = state, score
        if best >= 0:
            support[source, command] = _fold(graph, edge, nodes[best], True)[0]
        elif states < MOST_STATES:
            best, nodes[states], support[source, command] = states, graph.target[edge], np.inf
            _promote(graph, nodes[best], best)
            states += 1
        else:
            given_up[source, command] = True
        if best == source:
            stays[reply] += 1
        elif best >= 0:
            by_reply[reply, best] += 1
            by_command[command, best] += 1
    return states, support, work
