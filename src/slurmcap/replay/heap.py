"""Binary heaps of numbered items, whose keys can change."""

from typing import NamedTuple

import numpy as np

from slurmcap.cluster.arrays import NONE, Floats, Ints, offsets
from slurmcap.cluster.jit import inlined_kernel, kernel


class Heaps(NamedTuple):
    """Several heaps side by side. Each item belongs to one, and the lowest (key, tie) is on top."""

    first: Ints  # (heap): where it starts in `items`
    size: Ints  # (heap)
    items: Ints
    position: Ints  # (item): its place within its heap, or NONE
    key: Floats  # (item)
    tie: Ints  # (item)


def make_heaps(capacities: Ints) -> Heaps:
    count = int(capacities.sum())
    return Heaps(
        first=offsets(capacities),
        size=np.zeros(len(capacities), np.int64),
        items=np.zeros(count, np.int64),
        position=np.full(count, NONE, np.int64),
        key=np.zeros(count),
        tie=np.zeros(count, np.int64),
    )


@kernel
def precedes(heaps: Heaps, item: int, other: int) -> bool:
    if heaps.key[item] != heaps.key[other]:
        return bool(heaps.key[item] < heaps.key[other])
    return bool(heaps.tie[item] < heaps.tie[other])


@kernel
def put(heaps: Heaps, heap: int, item: int, key: float, tie: int) -> None:
    """Adds the item, or moves it if it is already there."""
    heaps.key[item] = key
    heaps.tie[item] = tie
    place = heaps.position[item]
    if place == NONE:
        place = heaps.size[heap]
        heaps.size[heap] += 1
    _settle(heaps, heap, item, place)


@kernel
def remove(heaps: Heaps, heap: int, item: int) -> None:
    place = heaps.position[item]
    if place == NONE:
        return
    heaps.position[item] = NONE
    heaps.size[heap] -= 1
    if place < heaps.size[heap]:
        _settle(heaps, heap, heaps.items[heaps.first[heap] + heaps.size[heap]], place)


@inlined_kernel
def _settle(heaps: Heaps, heap: int, item: int, place: int) -> None:
    """Moves a hole at `place` up or down to where the item belongs, and fills it."""
    first, size, items = heaps.first[heap], heaps.size[heap], heaps.items
    while True:
        towards = (place - 1) >> 1
        if place == 0 or not precedes(heaps, item, items[first + towards]):
            towards = 2 * place + 1
            if towards + 1 < size:
                towards += precedes(heaps, items[first + towards + 1], items[first + towards])
            if towards >= size or not precedes(heaps, items[first + towards], item):
                break
        items[first + place] = items[first + towards]
        heaps.position[items[first + place]] = place
        place = towards
    items[first + place] = item
    heaps.position[item] = place
