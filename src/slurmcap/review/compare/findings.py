"""What each scenario comes to, in plain words."""

from collections import Counter
from collections.abc import Iterator

from slurmcap.cluster.scenario import ALL_WORK
from slurmcap.config import Resource
from slurmcap.model import Stats
from slurmcap.phrases import UNIT, jobs_of, listed, sentence
from slurmcap.review.compare.cautions import doubts
from slurmcap.review.compare.figures import (
    CLEAR,
    Direction,
    direction,
    directions,
    lost_jobs,
    mean_range,
    promises_kept,
    rough,
    verdicts,
)
from slurmcap.review.compare.hardware import cost_in_words, nodes_in_words, speeds_in_words
from slurmcap.review.section import Finding
from slurmcap.scenarios.comparison import Compared, Comparison
from slurmcap.scenarios.lost_work import Jobs
from slurmcap.scenarios.promises import Verdict
from slurmcap.units import chance, counted, duration, money, number

NOT_PREDICTED = "The waits cannot be predicted for this cluster"
# The hours lost to preemption hang on a few long jobs, so a smaller change may be chance.
NOTED_PREEMPTION_FACTOR = 2


def overall(result: Comparison) -> Finding:
    """Of all the scenarios together."""
    if not result.scenarios:
        return Finding("No scenario could be compared", is_concern=True)
    if result.check.has_failed:
        return Finding(f"{NOT_PREDICTED}, so only the prices are compared", is_concern=True)
    if len(result.scenarios) == 1:
        [own] = result.scenarios
        return Finding(f"{own.name}: {finding(result, own).headline}")
    ways = Counter(next(iter(directions(result, own).values()), None) for own in result.scenarios)
    shorter, longer = ways["shorter"], ways["longer"]
    counts = {
        "shorten the waits": shorter,
        "lengthen them" if shorter else "lengthen the waits": longer,
        "make no clear difference": len(result.scenarios) - shorter - longer,
    }
    parts = [f"{count} would {effect}" for effect, count in counts.items() if count]
    text = f"Of {len(result.scenarios)} scenarios, {listed(parts)}"
    if losing := sum(bool(lost_jobs(own.outcomes)) for own in result.scenarios):
        text += f"; {losing} would lose jobs"
    return Finding(_with_doubt(result, text), is_concern=bool(result.mistakes))


def finding(result: Comparison, own: Compared) -> Finding:
    cost, ways = cost_in_words(own.price, result.currency), directions(result, own)
    if not own.outcomes:
        return Finding(NOT_PREDICTED, cost)
    waits = {resource: _waits(result, own, resource, way) for resource, way in ways.items()}
    leading = [resource for resource, way in ways.items() if way in CLEAR] or list(ways)[:1]
    headline = "; ".join(waits[each] for each in leading) or "No job would be left to wait"
    kept, broken = (_promises_turned(result, own, to) for to in (True, False))
    lost = lost_jobs(own.outcomes)
    is_worse = any("longer" in ways[each] for each in leading)
    if lost:
        headline += f", {'and' if is_worse else 'but'} {counted(lost, 'job')} would be lost"
    elif broken:
        headline += f", {'and' if is_worse else 'but'} {_more_promises(broken)} be missed"
    elif kept:
        headline += f", and {_more_promises(kept)} be kept"
    if own.price.once:
        headline += f"; it costs {money(own.price.once, result.currency)}"
    elif own.price.once == 0 and (yearly := own.price.per_year):
        amount = money(abs(yearly), result.currency)
        headline += f"; it {'saves' if yearly < 0 else 'costs'} {amount} a year"
    details = [
        *cost,
        *_turned(broken | kept),
        *_lost_work(result, own),
        *(f"{text}." for resource, text in waits.items() if resource not in leading),
        *(line for each in leading for line in _gains(result, own, each)),
        *_speed(result, own, next(iter(ways), result.resources[0])),
    ]
    return Finding(_with_doubt(result, headline), details, is_concern=bool(lost or broken))


def what_changes(own: Compared) -> str:
    parts = [nodes_in_words(item) for item in own.price.items]
    parts += [
        f"{'all work' if name == ALL_WORK else f'the work of {name}'} is {factor:g}× today's"
        for name, factor in own.scenario.growth.items()
    ]
    if cap := own.entry.max_gpus_per_user:
        parts.append(f"each user may hold {counted(cap, 'GPU')} at once")
    if limit := own.entry.max_time:
        parts.append(f"a job may run for {duration(limit)}")
    if own.entry.slurm:
        how = "change as shown" if own.change.apply else "are as asked already"
        parts.append(f"Slurm's settings {how}")
    return sentence(f"{listed(parts, len(parts))}.") if parts else "Nothing differs from today."


def _with_doubt(result: Comparison, headline: str) -> str:
    return f"On incomplete data: {headline}" if doubts(result) else headline


def _waits(result: Comparison, own: Compared, resource: Resource, way: Direction) -> str:
    today, then = (each.outcomes[resource].waits.without_filler for each in (result.today, own))
    jobs, before, after = f"{UNIT[resource]} jobs", today.mean_seconds, then.mean_seconds
    if way == "same":
        return f"{jobs} would wait about as long as today, {rough(after)} on average"
    verb = "may" if way.startswith("maybe") else "would"
    trend = "down" if way.endswith("shorter") else "up"
    return f"{jobs} {verb} wait {rough(after)} on average, {trend} from {rough(before)}"


def _promises_turned(result: Comparison, own: Compared, to: bool) -> dict[str, Verdict]:
    today = {(r, tier): verdict.is_met for r, tier, verdict in verdicts(result.today.outcomes)}
    return {
        jobs_of(tier).replace("jobs", f"{UNIT[resource]} jobs"): verdict
        for resource, tier, verdict in verdicts(own.outcomes)
        if verdict.is_met is to and today.get((resource, tier)) is (not to)
    }


def _more_promises(turned: dict[str, Verdict]) -> str:
    is_close = any(map(_is_close, turned.values()))
    return f"{counted(len(turned), 'more promise')} would{' probably' * is_close}"


def _is_close(verdict: Verdict) -> bool:
    span = verdict.range_seconds
    return span is not None and span[0] <= verdict.target.seconds <= span[1]


def _turned(promises: dict[str, Verdict]) -> Iterator[str]:
    for jobs, own in promises.items():
        verb, today = ("keep", "missed") if own.is_met else ("miss", "kept")
        yield (
            f"It would {'probably ' * _is_close(own)}{verb} the promise to {jobs}, which is "
            f"{today} today. The chance of a miss is {chance(own.miss_probability)}."
        )


def _lost_work(result: Comparison, own: Compared) -> Iterator[str]:
    for resource, outcome in own.outcomes.items():
        unit, lost, today = UNIT[resource], outcome.lost, result.today.outcomes[resource].lost
        if lost.cannot_run.count:
            yield (
                f"{_jobs(lost.cannot_run, unit)} could never start, being too large for the nodes "
                "or for a limit. They count as waiting to the end, and their work still takes up "
                "room."
            )
        if lost.past_time_limit.count:
            yield (
                f"{_jobs(lost.past_time_limit, unit)} ran longer than the new time limit, and "
                "would be ended unless they save their progress and resume. Their work still "
                "takes up room."
            )
        if lost.asked_too_long.count:
            yield (
                f"{_jobs(lost.asked_too_long, unit)} would end within the new time limit, but "
                "asked for more. Slurm would not start them until their owners ask for less."
            )
        if lost.moved.count:
            yield (
                f"{_jobs(lost.moved, unit)} asked for the retired nodes. Here they take others in "
                "their partition, but their owners must first change what they ask for."
            )
        less, more = sorted((lost.preempted_hours, today.preempted_hours))
        if more > NOTED_PREEMPTION_FACTOR * less + 1:
            yield (
                f"Preemption would lose about {number(float(f'{lost.preempted_hours:.2g}'))} "
                f"{unit}-hours, against {number(today.preempted_hours)} today."
            )


def _jobs(own: Jobs, unit: str) -> str:
    users = f" of {counted(own.users, 'user')}" if own.users else ""
    return f"{counted(own.count, f'{unit} job')}{users} ({number(own.hours)} {unit}-hours)"


def _gains(result: Comparison, own: Compared, resource: Resource) -> Iterator[str]:
    whose = f"whose {UNIT[resource]} jobs" if len(result.resources) > 1 else "that"
    today, then = (each.outcomes[resource].waits.by_department for each in (result.today, own))
    both = [name for name in then if name in today] if len(today) > 1 else []

    def hours_moved(name: str) -> float:
        before, after = today[name].mean_seconds or 0, then[name].mean_seconds or 0
        return abs(after - before) * today[name].count

    for way, verb in (("shorter", "gain"), ("longer", "lose")):
        names = [name for name in both if direction(today[name], then[name]) == way]
        parts = [
            f"{name} ({rough(today[name].mean_seconds)} to {rough(then[name].mean_seconds)})"
            for name in sorted(names, key=hours_moved, reverse=True)
        ]
        if parts:
            yield f"Departments {whose} {verb}: {listed(parts)}."


def _speed(result: Comparison, own: Compared, resource: Resource) -> Iterator[str]:
    yield from speeds_in_words(own.scenario.node_types)
    if own.at_speed_one and resource in own.at_speed_one:
        kept = promises_kept(own.at_speed_one)
        yield (
            f"If the new nodes were no faster than today's, {UNIT[resource]} jobs would wait "
            f"{with_range(own.at_speed_one[resource].waits.without_filler)} on average"
            + (f", and {kept} promises would be kept." if kept else ".")
        )


def with_range(stats: Stats) -> str:
    span = mean_range(stats)
    return rough(stats.mean_seconds) + (f" ({' to '.join(map(rough, span))})" if span else "")
