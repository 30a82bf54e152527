"""A first variable order, from the structure of the system."""

from collections import Counter
from collections.abc import Sequence

from falsum.checking.system import SELECTOR, Register, TransitionSystem, members

_ROUNDS = 30
_FEW_READERS = 2
_HUB = 2.5  # times the usual number of rules that read a variable
_KEPT_TOGETHER = 8  # bits of one variable that move as a block, which makes reordering quicker


def first_order(system: TransitionSystem, tableau_bits: Sequence[int]) -> list[list[int]]:
    """Blocks of BDD variables, from the top. A state bit is next to its primed copy."""
    names = [register.family or register.name for register in system.registers]
    families: dict[str, list[Register]] = {}
    for name, register in zip(names, system.registers, strict=True):
        families.setdefault(name, []).append(register)
    index = {name: k for k, name in enumerate(families)}
    unit = [index[name] for name in names]
    masks = [system.support(register.rules.trans) | 1 << k for k, register in enumerate(system.registers)]
    masks += [system.support([literal]) for literal in system.constraints.trans]
    edges = [edge for mask in masks if len(edge := list({unit[k] for k in members(mask)})) > 1]
    reads = [{unit[k] for k in members(mask)} for mask in masks[: len(unit)]]
    order = _force(list(range(len(families))), edges)
    order = _hubs_first(_beside_readers(order, list(zip(unit, reads, strict=True))), edges)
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


def _beside_readers(order: list[int], reads: list[tuple[int, set[int]]]) -> list[int]:
    """A free variable that few others read goes just above the one of them that reads least else."""
    readers: dict[int, list[int]] = {unit: [] for unit in order}
    for reader, units in sorted(reads, key=lambda entry: len(entry[1])):
        for unit in units - {reader}:
            readers[unit].append(reader)
    bound = {reader for reader, units in reads if len(units) > 1}
    place = {unit: position for position, unit in enumerate(order)}

    def rank(unit: int) -> tuple[int, int]:
        moves = unit not in bound and 0 < len(readers[unit]) <= _FEW_READERS
        return (place[readers[unit][0]], 0) if moves else (place[unit], 1)

    return sorted(order, key=rank)


def _hubs_first(order: list[int], edges: list[list[int]]) -> list[int]:
    """Modes and other variables that much depends on go to the top, where FORCE puts them in the middle."""
    uses = Counter(unit for edge in edges for unit in edge)
    usual = sorted(uses.values())[len(uses) // 2] if uses else 0
    return sorted(order, key=lambda unit: uses[unit] <= _HUB * usual)
