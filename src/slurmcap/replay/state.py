"""Everything that a running replay knows. `prepare` builds it and the kernels change it."""

from typing import NamedTuple

from slurmcap.cluster.arrays import Bools, Floats, Ints
from slurmcap.cluster.calendar import Outages, Reservations
from slurmcap.cluster.limits import Limits
from slurmcap.cluster.nodes import Nodes, Requests
from slurmcap.replay.heap import Heaps
from slurmcap.replay.jobs import Jobs
from slurmcap.replay.policy import Policy
from slurmcap.replay.schedule import Schedule

# A job's stages. HELD is for a dependency; DELAYED is for the hold on a requeue.
UNSEEN, HELD, DELAYED, QUEUED, RUNNING, RELEASING, DONE = range(7)

# What the agenda can hold, in the order that things happen within one moment.
(
    OUTAGE_ENDS,
    RESERVATION_ANNOUNCED,
    RESERVATION_STARTS,
    RESERVATION_ENDS,
    LIMIT_CHANGES,
    ALREADY_RUNNING,
    OUTAGE_STARTS,
    ARRIVES,
    CANCELLED,
) = range(9)


class Counters:
    """The single numbers that change, held in a numpy record with these fields."""

    now: float
    main_due_at: float
    backfill_due_at: float
    prioritized_at: float
    prioritized_in: int
    has_changed: bool  # something has happened that could let a job start
    pass_number: int
    joined: int  # how many jobs have joined the queue, which orders equal priorities
    listed_lanes: int
    known_reservations: int
    next_mark: int
    attempts: int
    attempt_nodes: int


class Agenda(NamedTuple):
    """The events known from the outset, in order, ending with one at infinity."""

    at: Floats
    kind: Ints
    subject: Ints  # a job, or a row of the outages or reservations


class Progress(NamedTuple):
    """One row for each job."""

    stage: Ints
    eligible_at: Floats
    joined_at: Floats
    turn: Ints  # the value of `joined` when it joined the queue
    started_at: Floats
    ends_at: Floats
    saved_seconds: Floats  # the work in its last checkpoint
    is_backfilled: Bools
    was_limited: Bools
    first_dependent: Ints
    next_dependent: Ints


class Lanes(NamedTuple):
    """The queue. Jobs that the scheduler cannot tell apart share a lane, in order of joining."""

    of_job: Ints
    ahead: Ints  # (job)
    behind: Ints  # (job)
    head: Ints
    tail: Ints
    cursor: Ints  # the job that the lane offers next: its head, except during backfill
    node_set: Ints
    partition: Ints
    partition_sets: Bools  # (partition, node set): whether any of its jobs has that set
    island: Ints  # (node set): the same for sets that share nodes, directly or through others
    base_priority: Floats
    association: Ints
    refused_in: Ints  # the last backfill pass in which it could not start
    planned_in: Ints  # the last one in which a start was sought for it
    planned_at: Floats  # that start, or infinity. Its next job can have none sooner.
    is_parked: Bools
    limited_until: Floats  # when it was last parked on a limit
    next_parked: Ints
    first_parked: Ints  # (limit), and then one more for lanes that wait for nodes to return
    order: Heaps  # for each node set, its lanes by the priority of their cursors


class Timeline(NamedTuple):
    """For each node, a list in time order of the changes that the scheduler expects.

    The marks are first the jobs' slots, then two for each reservation row, then the promises
    of the current backfill pass.
    """

    first: Ints  # (node)
    claimed_at: Floats  # (node): when its first mark that takes something falls
    at: Floats
    amount: Ints  # (mark, resource): given back then, or taken if negative
    node: Ints
    job: Ints  # the running job that the mark belongs to, or NONE
    reservation: Ints
    next: Ints
    first_reservation_mark: int
    first_promise_mark: int


class Tiers(NamedTuple):
    preempts: Bools  # (tier, tier)
    can_preempt: Bools
    can_be_preempted: Bools
    victim_order: Floats  # (job): the lowest is preempted first
    exempt_seconds: Floats
    requeues: Bools
    checkpoint_seconds: Floats
    checkpoint_cost_seconds: Floats
    restart_cost_seconds: Floats


class FairShare(NamedTuple):
    """One row for each association: a user within an account."""

    account: Ints
    usage: Floats  # decayed GPU-seconds, up to `updated_at`
    rate: Floats  # the GPUs that it holds now
    updated_at: Floats
    ranking: Ints  # the associations, most deserving first
    factor: Floats
    account_shares: Floats  # (account)
    account_usage: Floats  # (account): usage for each share


class Scratch(NamedTuple):
    """Working space, since kernels cannot allocate."""

    usable: Ints  # (node, resource)
    fenced_in: Ints  # (node): the last main pass in which a waiting job had first call on it
    closed_in: Ints  # (node set): the last main pass that had finished with it
    is_chosen: Bools  # (node)
    candidates: Ints
    costs: Floats
    smallest: Floats
    changed_in: Ints  # (island): the last pass in or after which anything but an arrival happened
    passed_over: Ints
    promised: Ints  # (island): how many of those its promises have got through
    reach: Ints  # (tier, 2): what it could get in one node set, in all and on the best node


class Sim(NamedTuple):
    nodes: Nodes
    outages: Outages
    reservations: Reservations
    requests: Requests
    jobs: Jobs
    limits: Limits
    policy: Policy
    tiers: Tiers
    agenda: Agenda
    counters: Counters
    timers: Heaps  # each job's next event
    progress: Progress
    slot_node: Ints
    up: Ints  # (node, resource): capacity less outages
    free: Ints  # (node, resource): that, less running jobs and open reservations
    exposed: Ints  # (tier and node, resource): held there by jobs that the tier may preempt
    limit_used: Ints
    lanes: Lanes
    timeline: Timeline
    fair_share: FairShare
    scratch: Scratch
    log: Schedule
