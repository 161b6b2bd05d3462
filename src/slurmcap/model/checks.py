"""Refuses a change that names what the cluster does not have."""

from collections.abc import Collection, Iterable

from slurmcap.errors import SlurmcapError
from slurmcap.model.change import Change
from slurmcap.model.hardware import whole_nodes
from slurmcap.model.model import Model
from slurmcap.model.workload import Workload
from slurmcap.units import number

# Far beyond any purchase, yet a slip of the finger cannot fill the memory.
MOST_GROWTH = 1000


def check_change(model: Model, workload: Workload, change: Change) -> None:
    pools = [name for name, pool in model.pools.items() if pool.nodes]
    _require_known("pool", [*change.add, *change.spot], pools)
    named = [*change.spot_tiers, *change.tier_order, *(change.preemptible or ())]
    _require_known("tier", [*named, *change.checkpoints], model.tiers)
    if change.split:
        classes = workload.jobs["job_class"].unique().sort().to_list()
        _require_known("job class", change.split.job_classes, classes)
    for name, amount in [*change.add.items(), *change.spot.items()]:
        pool = model.pools[name]
        after = pool.capacity + whole_nodes(pool, amount) * pool.node_size
        if not 0 <= after <= MOST_GROWTH * max(pool.capacity, pool.node_size):
            raise SlurmcapError(
                f"The pool {name!r} has {number(pool.capacity)}, and cannot "
                f"{'lose' if amount < 0 else 'be replayed with another'} {number(abs(amount))}.\n"
                "Give a smaller number."
            )


def _require_known(what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise SlurmcapError(
                f"The period has no {what} named {name!r}.\nChoose from: {', '.join(known)}."
            )
