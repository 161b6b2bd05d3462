"""Fair Tree: at each level of the accounts, the least usage for each share ranks first."""

import math

import numpy as np

from slurmcap.cluster.arrays import NONE, Floats, Ints, ints, offsets
from slurmcap.cluster.jit import kernel
from slurmcap.replay.jobs import Jobs
from slurmcap.replay.state import FairShare, Sim

# Old usage does not decay here: new usage counts for more instead. It is scaled down this often.
MOST_HALF_LIVES = 100.0


def make_fair_share(jobs: Jobs, shares: Floats, parents: Ints) -> tuple[Ints, FairShare]:
    """Each job's association, and the tree: the associations, then the accounts, then the root."""
    user_count = jobs.user.max() + 1
    pairs, association = np.unique(jobs.account * user_count + jobs.user, return_inverse=True)
    root = len(pairs) + len(shares)
    above = np.concatenate([pairs // user_count, parents])
    parent = np.append(np.where(above == NONE, root, len(pairs) + above), NONE)
    depth, users = ints(0, root + 1), ints(0, root + 1)
    member = ancestor = np.arange(root + 1)
    while len(member):
        if depth.max() > root:
            raise ValueError("cannot replay: an account is its own ancestor")
        np.add.at(users, ancestor[member < len(pairs)], 1)
        depth[member] += 1
        member, ancestor = member[ancestor != root], parent[ancestor[ancestor != root]]
    return ints(association), FairShare(
        parent=parent,
        # An account with no shares comes last as soon as it has used anything.
        per_share=1 / np.concatenate([np.ones(len(pairs)), np.maximum(shares, 1e-12), [1]]),
        user_share=users / len(pairs),
        children=np.argsort(parent[:root], kind="stable"),
        first_child=offsets(np.bincount(parent[:root], minlength=root + 1)),
        accounts=len(pairs) + np.argsort(depth[len(pairs) :], kind="stable"),
        usage=np.zeros(root + 1),
        rate=np.zeros(root + 1),
        counted_until=np.zeros(root + 1),
        factor=np.ones(root + 1),
    )


@kernel
def count_usage(sim: Sim, job: int, sign: int) -> None:
    """Notes that a job starts (sign 1) or stops (sign -1) adding to its owners' usage."""
    if sim.policy.weight_fair_share:
        tree, clock = sim.fair_share, _clock(sim)
        member = sim.groups.association[sim.groups.of_job[job]]
        while tree.parent[member] != NONE:
            _accrue(tree, member, clock)
            tree.rate[member] += sign * sim.jobs.usage_rate[job] * tree.per_share[member]
            member = tree.parent[member]


@kernel
def rank_associations(sim: Sim) -> None:
    """An account's users take the next ranks, all together. Equal usage gets an equal rank."""
    tree, clock = sim.fair_share, _clock(sim)
    children, usage = tree.children, tree.usage
    for index in range(len(tree.accounts)):
        account = tree.accounts[index]
        first, end = tree.first_child[account], tree.first_child[account + 1]
        # An insertion sort, since the order hardly changes from one time to the next.
        for last in range(first, end):
            child, place = children[last], last
            _accrue(tree, child, clock)
            while place > first and usage[child] < usage[children[place - 1]]:
                children[place] = children[place - 1]
                place -= 1
            children[place] = child
        factor = left = tree.factor[account]
        for place in range(first, end):
            child = children[place]
            if place > first and usage[children[place - 1]] < usage[child]:
                factor = left
            tree.factor[child] = factor
            left -= tree.user_share[child]


@kernel
def _accrue(tree: FairShare, member: int, clock: float) -> None:
    tree.usage[member] += tree.rate[member] * (clock - tree.counted_until[member])
    tree.counted_until[member] = clock


@kernel
def _clock(sim: Sim) -> float:
    """A time that runs twice as fast after each half-life."""
    tree, counters = sim.fair_share, sim.counters
    if sim.policy.half_life_seconds == math.inf:
        return counters.now
    half_lives = (counters.now - counters.usage_scaled_at) / sim.policy.half_life_seconds
    if half_lives < MOST_HALF_LIVES:
        return math.exp(math.log(2) * half_lives)
    kept = math.exp(-math.log(2) * half_lives)
    for member in range(len(tree.usage)):
        tree.usage[member] *= kept
        tree.counted_until[member] *= kept
        _accrue(tree, member, 1.0)
    counters.usage_scaled_at = counters.now
    return 1.0
