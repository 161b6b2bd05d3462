"""Draws the jobs that the imaginary users submit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from slurmcap.demo.habits import HABITS, Calendar, Habit
from slurmcap.demo.site import ACCOUNTS, EXPORTED_AT, PARTITIONS, Account, NodeType, Partition
from slurmcap.units import HOUR, MINUTE

Choice = TypeVar("Choice")

ROUND_HOURS = (1, 2, 4, 8, 12, 24, 48, 72, 168)
BY_NAME = {partition.name: partition for partition in PARTITIONS}


@dataclass(eq=False, slots=True)
class Job:
    """A job or an array's task, with the way it will end if nothing interrupts it."""

    name: str
    user: int
    account: Account
    partition: Partition
    qos: str
    submitted_at: float
    gpus: int
    cpus: int
    memory_gib: int
    nodes: int
    limit_seconds: int
    run_seconds: int
    is_interactive: bool
    gpu_type: NodeType | None
    # The shares of what it holds that it uses.
    cpu_use: float
    gpu_use: float
    memory_use: float
    state: str = "COMPLETED"
    cancelled_at: float = math.inf
    after: "Job | None" = None
    array: "Array | None" = None
    task: int = 0


@dataclass(frozen=True, eq=False)
class Array:
    throttle: int | None


def draw_jobs(rng: np.random.Generator) -> list[Job]:
    """Every job, in order of submission."""
    calendar = Calendar(rng)
    # A few people submit most of the work.
    activity = {user: rng.lognormal(0, 0.8) for account in ACCOUNTS for user in account.users}
    jobs: list[Job] = []
    for habit in HABITS:
        accounts = [each for each in ACCOUNTS if each.name in habit.accounts]
        people = [(u, each) for each in accounts for u in each.users if habit.user in (None, u)]
        weights = np.array([activity[user] for user, _ in people])
        # People often submit a few variants of a small job in one sitting.
        per_visit = 1.7 if max(habit.sizes) <= 8 and _is_batch(habit) else 1.0
        visits = calendar.draw(habit, per_visit, rng)
        who = rng.choice(len(people), len(visits), p=weights / weights.sum())
        sizes = rng.choice(list(habit.sizes), len(visits), p=list(habit.sizes.values()))
        for at, person, size in zip(visits.tolist(), who, sizes.tolist(), strict=True):
            user, account = people[person]
            plan = _plan(habit, user, account, at, size, rng)
            for _ in range(rng.geometric(1 / per_visit)):
                jobs.extend(_submit(habit, plan, rng))
                pause_seconds = math.ceil(rng.exponential(90))
                plan = replace(plan, submitted_at=plan.submitted_at + pause_seconds)
    # So that the export has a queue, whatever the seed.
    widest = max((job for job in jobs if not job.after), key=lambda job: job.gpus)
    jobs += [
        replace(widest, submitted_at=EXPORTED_AT - seconds, cancelled_at=math.inf)
        for seconds in (90, 60, 30)
    ]
    return sorted((j for j in jobs if j.submitted_at < EXPORTED_AT), key=lambda j: j.submitted_at)


def _is_batch(habit: Habit) -> bool:
    return not (habit.tasks or habit.is_pipeline or habit.is_interactive or habit.qos == "serving")


def _plan(
    habit: Habit, user: int, account: Account, at: float, size: int, rng: np.random.Generator
) -> Job:
    """What someone means to run, with a time limit that is round and generous."""
    partition = BY_NAME[habit.partition]
    hours = min(rng.lognormal(math.log(habit.median_hours), habit.spread), 0.85 * habit.max_hours)
    wanted_hours = hours * rng.lognormal(math.log(2), 0.55)
    limit_hours = next((each for each in ROUND_HOURS if each >= wanted_hours), habit.max_hours)
    node = habit.gpu_type or partition.node_types[0]
    if habit.has_gpus:
        gpus, nodes = size, math.ceil(size / node.gpus)
        cpus = gpus * int(node.cpus / node.gpus * _pick((0.5, 0.9, 1), rng))
        memory_gib = gpus * int(node.memory_gib / node.gpus * _pick((0.4, 0.8), rng))
    else:
        gpus, nodes, cpus, memory_gib = 0, math.ceil(size / node.cpus), size, 4 * size
    return Job(
        name=_pick(habit.names, rng),
        user=user,
        account=account,
        partition=partition,
        qos=habit.qos,
        submitted_at=at,
        gpus=gpus,
        cpus=cpus,
        memory_gib=memory_gib,
        nodes=nodes,
        limit_seconds=min(limit_hours, habit.max_hours) * HOUR,
        run_seconds=math.ceil(hours * HOUR),
        is_interactive=habit.is_interactive,
        gpu_type=habit.gpu_type,
        cpu_use=account.cpu_use * rng.uniform(0.9, 1.1),
        gpu_use=account.gpu_use * rng.uniform(0.9, 1.1),
        memory_use=rng.uniform(0.2, 0.9),
    )


def _submit(habit: Habit, plan: Job, rng: np.random.Generator) -> Iterator[Job]:
    """The jobs that come of one sbatch, or of one pipeline's three."""
    if rng.random() < 0.1:
        cancel_after_seconds = math.ceil(rng.lognormal(math.log(25 * MINUTE), 1.7))
        plan = replace(plan, cancelled_at=plan.submitted_at + cancel_after_seconds)
    if habit.tasks:
        yield from _array(plan, _pick(habit.tasks, rng), rng)
    elif habit.is_pipeline:
        yield from _pipeline(plan, rng)
    else:
        yield _with_ending(plan, rng, 0.1 if _is_batch(habit) else 0.02)


def _array(plan: Job, size: int, rng: np.random.Generator) -> list[Job]:
    array = Array(throttle=8 if size > 16 and rng.random() < 0.3 else None)
    failure_rate = 0.9 if rng.random() < 0.05 else 0.02
    tasks: list[Job] = []
    for task in range(size):
        after = tasks[-array.throttle] if array.throttle and task >= array.throttle else None
        tasks.append(
            _with_ending(replace(plan, array=array, task=task, after=after), rng, failure_rate)
        )
    return tasks


def _pipeline(plan: Job, rng: np.random.Generator) -> list[Job]:
    step = replace(plan, limit_seconds=2 * HOUR, run_seconds=int(rng.uniform(10, 60) * MINUTE))
    prepare = replace(
        step, name="prepare-data", partition=BY_NAME["cpu"], gpus=0, cpus=32, memory_gib=128
    )
    train = _with_ending(replace(plan, after=prepare), rng, 0.06)
    evaluate = replace(step, name="eval", gpus=1, cpus=8, memory_gib=100, after=train)
    return [prepare, train, _with_ending(evaluate, rng, 0.03)]


def _with_ending(plan: Job, rng: np.random.Generator, failure_rate: float) -> Job:
    """Most failures come in the first minutes. Slurm is a little late to end a job at its limit."""
    seconds, state = plan.run_seconds * rng.lognormal(0, 0.15), "COMPLETED"
    if rng.random() < failure_rate:
        state = "OUT_OF_MEMORY" if rng.random() < 0.15 else "FAILED"
        is_at_once = rng.random() < 0.7
        seconds = min(seconds, rng.lognormal(4.3, 1)) if is_at_once else seconds * rng.random()
    if seconds > plan.limit_seconds:
        seconds, state = plan.limit_seconds + rng.uniform(0, 30), "TIMEOUT"
    return replace(plan, run_seconds=math.ceil(seconds), state=state)


def _pick(choices: tuple[Choice, ...], rng: np.random.Generator) -> Choice:
    return choices[int(rng.random() * len(choices))]
