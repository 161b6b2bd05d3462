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
    entries: int  # how many of the timeline's are given out to nodes
    attempts: int
    attempt_nodes: int

    # Of the current backfill pass.
    tested: int
    passed_over: int
    plans: int
    planned_nodes: int
    kept_from: float  # by the last plan
    # What is known of the shape that was planned last, until a job starts.
    planned_shape: int
    planned_at: float
    planned_limit: float
    gaps_number: int
    first_end_at: float
    batch_ends_at: float
    last_end_at: float


class KnownEvents(NamedTuple):
    """The events known from the outset, in order, ending with one at infinity."""

    at: Floats
    kind: Ints
    subject: Ints  # a job, or a row of the outages or reservations


class Progress(NamedTuple):
    """One row for each job."""

    stage: Ints
    eligible_at: Floats
    started_at: Floats
    ends_at: Floats
    speed: Floats
    preempted_by: Ints  # during its grace time, or else NONE
    saved_seconds: Floats  # the work in its last checkpoint
    is_backfilled: Bools
    was_limited: Bools
    first_dependent: Ints
    next_dependent: Ints


class QueueRows(NamedTuple):
    """One row for each job. A group's rows are side by side, as backfill reads them in turn."""

    of_job: Ints
    job: Ints
    time_limit_seconds: Floats
    joined_at: Floats
    join_number: Ints  # the value of `joined` when it joined the queue
    ahead: Ints  # the row before it in its group's queue, or NONE
    behind: Ints


class JobGroups(NamedTuple):
    """The queue. Jobs that differ only in time limit share a group, in order of joining."""

    of_job: Ints
    rows: QueueRows
    example: Ints  # any of its jobs
    head: Ints  # a row
    tail: Ints
    cursor: Ints  # the row by which the group is ranked: its head, except during backfill
    shape: Ints  # the same for groups whose jobs fit in the same places
    shape_job: Ints  # (shape): any job that has it
    node_set: Ints
    partition: Ints
    partition_sets: Bools  # (partition, node set): whether any of its jobs has that set
    set_has: Bools  # (node set, node)
    component: Ints  # (node set): the same for sets that share nodes, directly or through others
    base_priority: Floats
    association: Ints
    user: Ints  # any of its jobs' users; there is only one under bf_max_job_user
    shortest_limit: Floats  # none of its waiting jobs has a shorter time limit
    most_passed_over: Ints  # after so many of its jobs, a backfill pass leaves out the rest
    visited_in: Ints  # the last backfill pass that reached it
    passed_over: Ints  # in that pass
    refused_in: Ints  # the last backfill pass that set `refused_limit`
    refused_limit: Floats  # its jobs with at least this time limit could not start
    is_set_aside: Bools
    limited_until: Floats  # until when a limit last held it back
    next_set_aside: Ints
    first_set_aside: Ints  # (limit), and then one more for groups that wait for nodes to return
    order: Heaps  # for each node set, its groups by the priority of their cursors


class Timeline(NamedTuple):
    """For each node, the changes that the scheduler expects, in time order."""

    first: Ints  # node n has the entries first[n] to end[n], and room up to room_end[n]
    end: Ints
    room_end: Ints
    reserved_at: Floats  # (node): when its first entry that takes something falls
    at: Floats
    amount: Ints  # (entry, resource): given back then, or taken if negative
    owner: Ints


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
    user_share: Floats  # of all associations, those that it is or has below it
    children: Ints  # by parent, and then most deserving first
    first_child: Ints
    accounts: Ints  # each after its parent
    usage: Floats  # for each share
    rate: Floats
    counted_until: Floats
    factor: Floats  # the share of associations that rank no higher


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
    in_grace: Ints
    visited: Ints  # the groups that this backfill pass has reached
    tested: Ints  # (user)
    passed_shape: Ints  # of each job that it has tried and not started
    passed_limit: Floats
    not_before: Floats  # for each of those, the soonest start that is still to be planned
    shape_refused_in: Ints
    shape_refused_limit: Floats
    planned_nodes: Ints
    last_plan: Ints  # (node): counting this pass's plans from 1
    gap_number: Ints  # (node): the value of `gaps_number` when `find_gap` gave the next three
    gap_opens_at: Floats
    gap_lasts_until: Floats
    longest_before: Floats
    # By node set, tier and resource: free or preemptible in all and on the best node, and when.
    available: Ints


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
