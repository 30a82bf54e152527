"""A first variable order, from the structure of the system."""

from collections.abc import Sequence

from falsum.checking.system import SELECTOR, Register, TransitionSystem, members

_ROUNDS = 30
_KEPT_TOGETHER = 8  # bits of one variable that move as a block, which makes reordering quicker
_NARROW = 5  # a variable of up to this many bits may do better whole than interleaved with others


def first_order(system: TransitionSystem, tableau_bits: Sequence[int], as_declared: bool) -> list[list[int]]:
    """Blocks of BDD variables, from the top. A state bit is next to its primed copy."""
    names = [
        register.name if as_declared and len(register.bits) <= _NARROW else register.family or register.name
        for register in system.registers
    ]
    families: dict[str, list[Register]] = {}
    for name, register in zip(names, system.registers, strict=True):
        families.setdefault(name, []).append(register)
    index = {name: k for k, name in enumerate(families)}
    unit = [index[name] for name in names]
    masks = [system.support(register.rules.trans) | 1 << k for k, register in enumerate(system.registers)]
    masks += [system.support([literal]) for literal in system.constraints.trans]
    edges = [edge for mask in masks if len(edge := list({unit[k] for k in members(mask)})) > 1]
    order = list(range(len(families)))
    if not as_declared:
        order = _force(order, edges)
    units = list(families.values())
    blocks = [[bit, bit + 1] for bit in tableau_bits]
    for k in sorted(order, key=lambda k: units[k][0].name != SELECTOR):
        blocks += _blocks(units[k])
    return blocks


def _blocks(family: list[Register]) -> list[list[int]]:
    blocks = [
        [bit] if register.is_input else [bit, bit + 1]
        for position in reversed(range(max(len(register.bits) for register in family)))
        for register in family
        for bit in register.bits[position : position + 1]
    ]
    if len(family) == 1 and 0 < len(blocks) <= _KEPT_TOGETHER:
        return [[key for block in blocks for key in block]]
    return blocks


def _force(order: list[int], edges: list[list[int]]) -> list[int]:
    """FORCE (Aloul, Markov and Sakallah, 2003): each variable moves to the centre of its constraints."""
    best, least = order, float("inf")
    for _ in range(_ROUNDS):
        place = {unit: position for position, unit in enumerate(order)}
        pull, weight, span = [place[k] * 1e-9 for k in range(len(order))], [1e-9] * len(order), 0.0
        for edge in edges:
            places = [place[unit] for unit in edge]
            span += max(places) - min(places)
            centre, strength = sum(places) / len(edge), 1 / len(edge)
            for unit in edge:
                pull[unit] += centre * strength
                weight[unit] += strength
        if span < least:
            best, least = order, span
        order = sorted(order, key=lambda unit: pull[unit] / weight[unit])
    return best
