"""The three sizings side by side, and the sweep behind the third."""

import math
from collections.abc import Mapping, Sequence

from slurmcap.analysis.comparison import Inputs
from slurmcap.phrases import UNIT, jobs_of
from slurmcap.planning.demand.rules import PEAK_UTILIZATION, by_formula, grown, whole_nodes
from slurmcap.planning.options.outcome import Outcome, PoolOutcome
from slurmcap.planning.options.replays import Work, both, replayed, together
from slurmcap.planning.options.study import PoolFacts, Study
from slurmcap.planning.options.sweeps import Amounts, downwards, least_nodes
from slurmcap.planning.options.trials import Choice, Trial
from slurmcap.planning.options.weighing import total
from slurmcap.planning.results import Sizing, SweepPoint
from slurmcap.units import HOUR, counted, number
from slurmcap.warehouse.history import History

# Enough of the curve to show its shape, beside the points that the searches give.
CURVE_UTILIZATIONS = (0.45, 0.65, 0.8)


def replay_changes(study: Study, needed: Amounts) -> Work[Amounts]:
    """What each pool must add, or could do without, under today's policy."""
    plain = study.policy()
    grows = {name: own or 0 for name, own in needed.items()}
    searches = {
        name: downwards(pool, pool.load * pool.growth)
        for name, pool in study.pools.items()
        if name not in needed
    }

    def shrunk(amounts: Mapping[str, float]) -> Choice:
        return plain.with_nodes({**grows, **amounts})

    curve = (
        plain.with_nodes({name: _change_to(pool, share) for name, pool in study.pools.items()})
        for share in CURVE_UTILIZATIONS
    )
    shrinks, _ = yield from both(
        least_nodes(study, shrunk, study.expected, searches),
        together(replayed(Trial(choice, study.expected)) for choice in curve),
    )
    return {name: own or 0.0 for name, own in shrinks.items()} | needed


def _change_to(pool: PoolFacts, utilization: float) -> float:
    need = max(pool.load * pool.growth / utilization, pool.widest, pool.node_size)
    return pool.steps_to(need) * pool.step


def _swept(study: Study, name: str, done: Mapping[Trial, Outcome]) -> dict[float, PoolOutcome]:
    """The replays under today's policy, by the change to this pool, smallest first."""
    plain, found = study.policy(), {}
    for trial, outcome in reversed(list(done.items())):
        if trial == Trial(plain.with_nodes(dict(trial.choice.add)), study.expected):
            found[dict(trial.choice.add).get(name, 0)] = outcome.pools[name]
    return {change: found[change] for change in sorted(found)}


def largest(study: Study, done: Mapping[Trial, Outcome]) -> dict[str, PoolOutcome]:
    return {name: list(_swept(study, name, done).values())[-1] for name in study.pools}


def sweep(study: Study, name: str, done: Mapping[Trial, Outcome]) -> list[SweepPoint]:
    pool, points = study.pools[name], []
    for change, own in _swept(study, name, done).items():
        achieved = {
            promise: kept.achieved_seconds if math.isfinite(kept.achieved_seconds) else None
            for promise, kept in own.promises.items()
        }
        capacity, meets = pool.capacity + change, pool.meets(own)
        points.append(
            SweepPoint(capacity, own.utilization, own.p95_seconds, meets, not change, achieved)
        )
    return points if pool.load else []


def size(
    history: History, study: Study, name: str, change: float | None, points: list[SweepPoint]
) -> Sizing:
    pool = study.pools[name]
    replay = None if change is None else max(0, pool.capacity + change - pool.serving)
    replay = replay if pool.load else 0
    formula = _formula(history, study, name)
    peak = whole_nodes(pool.busy * pool.growth / PEAK_UTILIZATION, pool.node_size)
    return Sizing(
        formula=formula,
        peak_demand=peak,
        replay=replay,
        today=pool.capacity,
        spare=pool.spare_for(pool.capacity if replay is None else replay),
        serving=pool.serving,
        explanation=_explained(study, pool, (formula, peak, replay), change, points)
        if pool.load
        else [],
    )


def _deciding(study: Study, points: list[SweepPoint]) -> str | None:
    """The promise that is missed the most at the largest capacity that is too small."""
    waits = next((p.achieved_seconds for p in reversed(points) if not p.meets_targets), {})
    excess = {
        name: math.inf
        if seconds is None
        else seconds / max(study.bench.promises.target(name).seconds, 1)
        for name, seconds in waits.items()
    }
    return max((name for name in excess if excess[name] > 1), key=excess.__getitem__, default=None)


def summed(pools: Mapping[str, Sizing]) -> Sizing:
    own: Sequence[Sizing] = list(pools.values())
    if len(own) <= 1:
        return own[0] if own else Sizing()
    return Sizing(
        formula=total(each.formula for each in own),
        peak_demand=total(each.peak_demand for each in own),
        replay=total(each.replay for each in own),
        today=total(each.today for each in own),
        spare=sum(each.spare for each in own),
        serving=sum(each.serving for each in own),
        explanation=[
            f"{name}: {' '.join(s.explanation)}" for name, s in pools.items() if s.explanation
        ],
    )


def _formula(history: History, study: Study, name: str) -> float | None:
    pool, promises = study.pools[name], study.bench.promises
    inputs = history.row("queue_inputs", Inputs, pool=name, tier=None)
    if inputs is None or not promises.targets:
        return 0
    # The view spans the whole period, and the forecast starts from its last quarter.
    growth = pool.growth
    if study.bench.usual.spans != study.bench.recorded.spans:
        growth *= pool.load / (inputs.mean_per_hour / HOUR * inputs.mean_work_seconds)
    by_tier = history.by("tier", "queue_inputs", Inputs, pool=name)
    tiers = [
        (
            0 if promises.is_shared else study.tiers[tier].priority_rank,
            grown(by_tier[tier], growth),
            target,
        )
        for tier, target in promises.targets.items()
        if tier in by_tier
    ]
    return by_formula(grown(inputs, growth), tiers, pool.node_size)


def _explained(
    study: Study,
    pool: PoolFacts,
    sizes: tuple[float | None, float, float | None],
    change: float | None,
    points: list[SweepPoint],
) -> list[str]:
    formula, peak, replay = sizes
    tightest = _deciding(study, points)
    whose = f" for {jobs_of(tightest)}" if tightest and tightest != "all" else ""
    goal = "the wait in question" if study.bench.promises.is_question else f"the target{whose}"
    if replay is None:
        return [
            f"No capacity meets {goal} in the replay under today's policy. The formula "
            "and peak demand know of no cause of waiting but a shortage, so they still give one."
        ]
    lines = [f"The replay needs {counted(replay, UNIT[study.resource])} to meet {goal}."]
    if change == 0 and any(point.is_today and not point.meets_targets for point in points):
        lines.append("It misses today only because another pool is short.")
    if formula is not None and formula != replay:
        lines.append(
            f"The formula asks for {number(replay - formula)} fewer, since it sees neither busy "
            "weeks, nor wide jobs that wait for room, nor limits and outages."
            if formula < replay
            else f"The formula asks for {number(formula - replay)} more, since it makes every job "
            "wait its turn, where small ones really start in the gaps."
        )
    if peak != replay:
        lines.append(
            f"Peak demand asks for {number(peak - replay)} more, since it lets almost no job wait "
            "at all, whatever the target allows."
            if peak > replay
            else f"Peak demand asks for {number(replay - peak)} fewer, since it ignores the "
            "busiest 5% of the time, which is when many of the jobs arrive."
        )
    return lines
