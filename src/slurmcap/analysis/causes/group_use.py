"""How much each group of jobs held at each moment."""

from dataclasses import dataclass

import numpy as np

from slurmcap.cluster.arrays import Floats, Ints, ints


@dataclass(frozen=True)
class GroupUse:
    """The groups' histories laid end to end, so that one sorted array serves them all."""

    keys: Floats
    levels: Ints
    origin: float
    span: float

    def at(self, group: Ints, moment: Floats) -> Ints:
        """After everything that happened at that moment."""
        key = group * self.span + (moment - self.origin).clip(0, self.span - 1)
        # Searching in order stays in the processor's cache, which is several times faster.
        order, levels = np.argsort(key, axis=None), np.empty(key.shape, np.int64)
        levels.flat[order] = self.levels[np.searchsorted(self.keys, key.flat[order], side="right")]
        return levels


def group_use(group: Ints, amount: Ints, start_at: Floats, end_at: Floats) -> GroupUse:
    ran = end_at > start_at
    moments = np.concatenate([start_at[ran], end_at[ran]])
    origin, last = (moments.min() - 1, moments.max()) if ran.any() else (0, 0)
    span = float(np.ceil(last - origin) + 2)
    keys = np.tile(group[ran], 2) * span + (moments - origin)
    order = np.argsort(keys)
    changes = np.concatenate([amount[ran], -amount[ran]])[order]
    return GroupUse(keys[order], ints(np.append(0, np.cumsum(changes))), origin, span)
