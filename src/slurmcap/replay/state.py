"""Everything that a running replay knows. `prepare` builds it and the kernels change it."""

from typing import NamedTuple

from slurmcap.cluster.arrays import Bools, Floats, Ints
from slurmcap.cluster.calendar import Outages, Reservations
from slurmcap.cluster.limits import LimitUse
from slurmcap.cluster.nodes import Nodes, Requests
from slurmcap.replay.heap import Heaps
from slurmcap.replay.jobs import Jobs
from slurmcap.replay.policy import Policy
from slurmcap.replay.schedule import Schedule

# A job's stages. HELD is for a dependency; DELAYED is for the hold on a requeue.
UNSEEN, HELD, DELAYED, QUEUED, RUNNING, RELEASING, DONE = range(7)

# The kinds of known event, in the order that things happen within one moment.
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
    limits_due_at: float  # when the limits on run minutes are next looked at
    stopped_at: float
    usage_scaled_at: float
    prioritized_at: float
    prioritized_in: int
    has_changed: bool  # something has happened that could let a job start
    pass_number: int
    joined: int  # how many jobs have joined the queue, which orders equal priorities
    queued: int
    ranked_groups: int
    known_reservations: int
    next_entry: int
    attempts: int
    attempt_nodes: int


class KnownEvents(NamedTuple):
    """The events known from the outset, in order, ending with one at infinity."""

    at: Floats
    kind: Ints
    subject: Ints  # a job, or a row of the outages or reservations


class Progress(NamedTuple):
    """One row for each job."""

    stage: Ints
    eligible_at: Floats
    joined_at: Floats
    join_number: Ints  # the value of `joined` when it joined the queue
    started_at: Floats
    ends_at: Floats
    speed: Floats
    preempted_by: Ints  # during its grace time, or else NONE
    saved_seconds: Floats  # the work in its last checkpoint
    is_backfilled: Bools
    was_limited: Bools
    first_dependent: Ints
    next_dependent: Ints


class JobGroups(NamedTuple):
    """The queue. Jobs that the scheduler cannot tell apart share a group, in order of joining."""

    of_job: Ints
    ahead: Ints  # (job)
    behind: Ints  # (job)
    head: Ints
    tail: Ints
    cursor: Ints  # the job by which the group is ranked: its head, except during backfill
    node_set: Ints
    partition: Ints
    partition_sets: Bools  # (partition, node set): whether any of its jobs has that set
    component: Ints  # (node set): the same for sets that share nodes, directly or through others
    base_priority: Floats
    association: Ints
    refused_in: Ints  # the last backfill pass in which it could not start
    planned_in: Ints  # the last one in which a start was sought for it
    planned_at: Floats  # that start, or infinity. Its next job can have none sooner.
    is_set_aside: Bools
    limited_until: Floats  # until when a limit last held it back
    next_set_aside: Ints
    first_set_aside: Ints  # (limit), and then one more for groups that wait for nodes to return
    order: Heaps  # for each node set, its groups by the priority of their cursors


class Timeline(NamedTuple):
    """For each node, a list in time order of the changes that the scheduler expects.

    The entries are first the jobs' slots, then two for each reservation row, then the
    reservations of the current backfill pass.
    """

    first: Ints  # (node)
    reserved_at: Floats  # (node): when its first entry that takes something falls
    at: Floats
    amount: Ints  # (entry, resource): given back then, or taken if negative
    node: Ints
    job: Ints  # the running job that the entry belongs to, or NONE
    reservation: Ints
    next: Ints
    first_reservation_entry: int
    first_backfill_entry: int


class Tiers(NamedTuple):
    preempts: Bools  # (tier, tier)
    can_preempt: Bools
    can_be_preempted: Bools
    preemptee_order: Floats  # (job): the lowest is preempted first
    exempt_seconds: Floats
    grace_seconds: Floats
    requeues: Bools
    checkpoint_seconds: Floats
    checkpoint_cost_seconds: Floats
    restart_cost_seconds: Floats


class FairShare(NamedTuple):
    """One row for each association (a user within an account) and account, and last the root."""

    parent: Ints
    per_share: Floats  # one over its shares
    users: Ints  # the associations that it is, or has below it
    children: Ints  # by parent, and then most deserving first
    first_child: Ints
    accounts: Ints  # each after its parent
    usage: Floats  # for each share
    rate: Floats
    counted_until: Floats
    rank: Ints  # how many associations rank higher


class Scratch(NamedTuple):
    """Working space, since kernels cannot allocate."""

    usable: Ints  # (node, resource)
    blocked_in: Ints  # (node): the last main pass that kept it for a waiting job
    closed_in: Ints  # (node set): the last main pass that had finished with it
    is_chosen: Bools  # (node)
    candidates: Ints
    costs: Floats
    smallest: Floats
    changed_in: Ints  # (component): the last pass in or after which more than an arrival happened
    passed_over: Ints
    skipped: Ints
    tested: Ints  # (user): in this backfill pass
    in_grace: Ints
    planned: Ints  # (component): for how many of those a start has been planned
    available: Ints  # (tier, 2): free or preemptible in a node set, in all and on its best node


class Sim(NamedTuple):
    nodes: Nodes
    outages: Outages
    reservations: Reservations
    requests: Requests
    jobs: Jobs
    limit_use: LimitUse
    node_limits: Ints  # those on distinct nodes
    run_minute_limits: Ints
    speeds: Floats
    policy: Policy
    tiers: Tiers
    known_events: KnownEvents
    counters: Counters
    timers: Heaps  # each job's next event
    progress: Progress
    slot_node: Ints
    up: Ints  # (node, resource): capacity less outages
    free: Ints  # (node, resource): that, less running jobs and open reservations
    preemptible: Ints  # (tier and node, resource): held there by jobs that the tier may preempt
    groups: JobGroups
    timeline: Timeline
    fair_share: FairShare
    scratch: Scratch
    log: Schedule
