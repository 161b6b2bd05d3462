"""Makes the known nodes add up to the capacity that the cluster is said to have had."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from slurmcap.analysis.recorded.layout import Capacity, NodeInterval
from slurmcap.analysis.recorded.placements import Placements
from slurmcap.cluster.arrays import Bools, Floats, Ints, floats, ints
from slurmcap.units import WEEK


@dataclass(frozen=True)
class Hardware:
    """One row for each node."""

    size: Ints  # (node, resource)
    fraction: Floats  # the whole GPUs in one of the parts that its GPUs are counted in
    is_listed: Bools
    since: Floats  # when the listings first show it, which for a copy is never
    until: Floats
    copy_of: Ints  # itself, or for a node known only from the capacity, the one that it copies
    resource: Ints  # that of its pool

    def whole_sizes(self) -> Floats:
        return floats(self.size[np.arange(len(self.size)), self.resource] * self.fraction)

    def with_copies(self, node: int, count: int) -> "Hardware":
        rows = ints([*range(len(self.copy_of)), *[node] * count])
        is_copy = np.arange(len(rows)) >= len(self.copy_of)
        return Hardware(
            size=self.size[rows],
            fraction=self.fraction[rows],
            is_listed=self.is_listed[rows],
            since=np.where(is_copy, np.inf, self.since[rows]),
            until=self.until[rows],
            copy_of=self.copy_of[rows],
            resource=self.resource[rows],
        )


def reconcile(
    hardware: Hardware,
    groups: list[tuple[set[str], Bools]],
    capacity: Capacity,
    placed: Placements,
    sets: Bools,
) -> tuple[Hardware, list[NodeInterval]]:
    """Each group is some pools of one resource, and the nodes that they have between them."""
    targets = _targets(hardware, groups, capacity)
    for (_, members), target in zip(groups, targets, strict=True):
        if not np.isnan(target).all():
            hardware = _grow_to_target(hardware, np.flatnonzero(members), np.nanmax(target), sets)
    gaps = []
    for (_, members), target in zip(groups, targets, strict=True):
        own = np.flatnonzero(members[hardware.copy_of])
        if np.isnan(target).all():
            gaps += _installed_late(hardware, own, placed)
        for at, amount in enumerate(target):
            gaps += _surplus(hardware, own, amount, *capacity.stretch(at), placed)
    return hardware, gaps


def _targets(
    hardware: Hardware, groups: list[tuple[set[str], Bools]], capacity: Capacity
) -> Floats:
    """(group, stretch): NaN where only a guess is known, which the nodes improve on."""
    targets = np.full((len(groups), len(capacity.edges) - 1), np.nan)
    has = floats([hardware.whole_sizes()[np.flatnonzero(own)].sum() for _, own in groups])
    for at, stretch in enumerate(targets.T):
        is_shared = np.zeros(len(groups), np.bool_)
        for row, (pools, _) in enumerate(groups):
            known = pools & capacity.amounts.keys()
            sources = {capacity.sources[pool][at] for pool in known}
            if known and "peak" not in sources and has[row] > 0:
                stretch[row] = sum(capacity.amounts[pool][at] for pool in known)
                is_shared[row] = "shared" in sources and len(known) == 1
        # A total is better shared out by the nodes that each pool has than by its peak use.
        if is_shared.any():
            stretch[is_shared] = has[is_shared] * stretch[is_shared].sum() / has[is_shared].sum()
    return targets


def _grow_to_target(hardware: Hardware, own: Ints, target: float, sets: Bools) -> Hardware:
    """Brings little-used nodes up to the usual size, then adds nodes like the usual one."""
    size, resource = hardware.size, hardware.resource[own[0]]
    kinds = {node: (size[node, resource], sets[:, node].tobytes()) for node in own}
    counts = Counter(kinds.values())
    usual = max(own, key=lambda node: counts[kinds[node]] * size[node, resource])
    missing = target - hardware.whole_sizes()[own].sum()
    for node in own[~hardware.is_listed[own]]:
        short = (size[usual, resource] - size[node, resource]) * hardware.fraction[node]
        if 0 < short <= missing:
            size[node] = np.maximum(size[node], size[usual])
            missing -= short
    copies = int(np.ceil((missing - 0.5) / hardware.whole_sizes()[usual]))
    return hardware.with_copies(int(usual), max(0, copies))


def _surplus(
    hardware: Hardware, own: Ints, target: float, start: float, end: float, placed: Placements
) -> list[NodeInterval]:
    """Takes away what the stretch did not have, beginning with the nodes that it used least."""
    is_present = (hardware.since[own] <= start) & (hardware.until[own] > start)
    gaps = [
        NodeInterval(node, start, end, hardware.size[node])
        for node in own[~is_present]
        if np.isnan(target)
    ]
    excess = hardware.whole_sizes()[own].sum() - target
    if not excess > 0:
        return gaps
    seconds = (np.minimum(placed.end_at, end) - np.maximum(placed.start_at, start)).clip(0)
    used = np.bincount(placed.node, seconds, len(hardware.copy_of))
    for node in own[np.lexsort((-own, used[own], is_present))]:
        whole = hardware.size[node, hardware.resource[node]]
        taken = min(whole, round(excess / hardware.fraction[node]))
        if taken > 0:
            gaps.append(NodeInterval(node, start, end, hardware.size[node] * taken // whole))
            excess -= taken * hardware.fraction[node]
    return gaps


def _installed_late(hardware: Hardware, own: Ints, placed: Placements) -> list[NodeInterval]:
    """With nothing else to go by, a node first used over a week into the data was new then."""
    first_at = np.full(len(hardware.copy_of), np.inf)
    np.minimum.at(first_at, placed.node, placed.start_at)
    return [
        NodeInterval(node, -np.inf, first_at[node], hardware.size[node])
        for node in own
        if not hardware.is_listed[node] and placed.from_at + WEEK < first_at[node]
    ]
