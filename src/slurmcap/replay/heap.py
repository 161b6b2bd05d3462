"""Binary heaps of numbered items, whose keys can change."""

from typing import NamedTuple

import numpy as np

from slurmcap.cluster.arrays import NONE, Floats, Ints, offsets
from slurmcap.cluster.jit import inlined_kernel, kernel


class Heaps(NamedTuple):
    """Several heaps side by side. Each item belongs to one, and the lowest (key, tie) is on top."""

    first: Ints  # (heap): the place of its top
    size: Ints  # (heap)
    place: Ints  # (item), or NONE
    items: Ints  # (place)
    key: Floats  # (place)
    tie: Ints  # (place)


def make_heaps(capacities: Ints) -> Heaps:
    count = int(capacities.sum())
    return Heaps(
        first=offsets(capacities),
        size=np.zeros(len(capacities), np.int64),
        place=np.full(count, NONE, np.int64),
        items=np.empty(count, np.int64),
        key=np.empty(count),
        tie=np.empty(count, np.int64),
    )


@inlined_kernel
def is_before(heaps: Heaps, key: float, tie: int, place: int) -> bool:
    return bool((key < heaps.key[place]) | ((key == heaps.key[place]) & (tie < heaps.tie[place])))


@inlined_kernel
def precedes(heaps: Heaps, place: int, other: int) -> bool:
    return is_before(heaps, heaps.key[place], heaps.tie[place], other)


@kernel
def put(heaps: Heaps, heap: int, item: int, key: float, tie: int) -> None:
    """Adds the item, or moves it if it is already there."""
    first, place = heaps.first[heap], heaps.place[item]
    if place == NONE:
        place = first + heaps.size[heap]
        heaps.size[heap] += 1
    end = first + heaps.size[heap]
    while place > first and is_before(heaps, key, tie, (first + place - 1) >> 1):
        place = _move(heaps, (first + place - 1) >> 1, place)
    while 2 * place - first + 1 < end:
        child = 2 * place - first + 1
        if child + 1 < end:
            child += precedes(heaps, child + 1, child)
        if is_before(heaps, key, tie, child):
            break
        place = _move(heaps, child, place)
    heaps.items[place], heaps.key[place], heaps.tie[place] = item, key, tie
    heaps.place[item] = place


@kernel
def remove(heaps: Heaps, heap: int, item: int) -> None:
    place = heaps.place[item]
    if place == NONE:
        return
    heaps.place[item] = NONE
    heaps.size[heap] -= 1
    last = heaps.first[heap] + heaps.size[heap]
    if place < last:
        heaps.place[heaps.items[last]] = place
        put(heaps, heap, heaps.items[last], heaps.key[last], heaps.tie[last])


@inlined_kernel
def _move(heaps: Heaps, place: int, hole: int) -> int:
    """Fills the hole from that place, which is then the hole."""
    item = heaps.items[place]
    heaps.items[hole], heaps.key[hole], heaps.tie[hole] = item, heaps.key[place], heaps.tie[place]
    heaps.place[item] = hole
    return place
