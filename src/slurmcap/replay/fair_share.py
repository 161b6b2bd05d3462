"""Fair Tree on two levels: accounts by their usage for each share, then their users by usage."""

import math

from slurmcap.cluster.jit import kernel
from slurmcap.replay.state import FairShare, Sim


@kernel
def count_usage(sim: Sim, job: int, sign: int) -> None:
    """Notes that a job starts (sign 1) or stops (sign -1) using its GPUs."""
    if sim.policy.weight_fair_share:
        association = sim.groups.association[sim.groups.of_job[job]]
        _accrue(sim, association)
        sim.fair_share.rate[association] += sign * sim.requests.total[job, sim.nodes.resource]


@kernel
def rank_associations(sim: Sim) -> None:
    shares = sim.fair_share
    count = len(shares.ranking)
    for account in range(len(shares.account_usage)):
        shares.account_usage[account] = 0.0
    for association in range(count):
        _accrue(sim, association)
        account = shares.account[association]
        shares.account_usage[account] += shares.usage[association] / shares.account_shares[account]
    # An insertion sort, since the order hardly changes from one time to the next.
    for end in range(1, count):
        association, place = shares.ranking[end], end
        while place and _ranks_higher(shares, association, shares.ranking[place - 1]):
            shares.ranking[place] = shares.ranking[place - 1]
            place -= 1
        shares.ranking[place] = association
    factor = 1.0
    for place in range(count):
        if place and _ranks_higher(shares, shares.ranking[place - 1], shares.ranking[place]):
            factor = 1 - place / count
        shares.factor[shares.ranking[place]] = factor


@kernel
def _ranks_higher(shares: FairShare, one: int, other: int) -> bool:
    ours = shares.account_usage[shares.account[one]]
    theirs = shares.account_usage[shares.account[other]]
    return bool(ours < theirs or (ours == theirs and shares.usage[one] < shares.usage[other]))


@kernel
def _accrue(sim: Sim, association: int) -> None:
    shares = sim.fair_share
    seconds = sim.counters.now - shares.updated_at[association]
    shares.updated_at[association] = sim.counters.now
    if shares.usage[association] == 0 and shares.rate[association] == 0:
        return
    decay = math.log(2) / sim.policy.half_life_seconds
    kept = math.exp(-decay * seconds)
    counted_seconds = (1 - kept) / decay if decay else seconds
    shares.usage[association] *= kept
    shares.usage[association] += shares.rate[association] * counted_seconds
