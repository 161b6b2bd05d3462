"""The promises that the advice cannot or must not cover, each with its reason."""

from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from slurmcap.analysis.evidence import Conclusion, Gap
from slurmcap.model import WORK
from slurmcap.planning import thresholds
from slurmcap.planning.hardware import pool_name
from slurmcap.planning.option import Option
from slurmcap.planning.options.add_nodes import can_be_bought
from slurmcap.planning.predictions import Goal
from slurmcap.planning.promises import Promise
from slurmcap.planning.search import useful, with_ample
from slurmcap.planning.situation import Situation

Reason = Literal[
    "condo",  # its owner's to buy for
    "evidence",  # what was not exported could overturn the advice
    "replay_error",
    "outgrown",  # the work to come is nothing like today's
    "never_started",  # the miss is of jobs that the replay starts in time
    "past",  # the miss came with work that the forecast does not expect again
    "one_user",
    "unexplained",  # most of the long waits have no known cause
    "close",  # it is kept, and nothing is known to make that surer
]


@dataclass(frozen=True)
class LeftOut:
    reason: Reason
    user: str | None = None
    gaps: tuple[Gap, ...] = ()


def before_any_option(goal: Goal) -> dict[Promise, LeftOut]:
    site, found = goal.situation, dict[Promise, LeftOut]()
    at_risk, record = goal.at_risk(Option()), site.model.record
    for promise, recorded in site.recorded.items():
        is_missed = recorded.seconds > site.judge.target(promise).seconds
        if promise.condo:
            # One that is safe stays in, so that no option is allowed to harm it.
            found |= {promise: LeftOut("condo")} if is_missed or promise in at_risk else {}
        elif gaps := _gaps(site, promise, "advice"):
            found[promise] = LeftOut("evidence", gaps=gaps)
        elif record and promise.resource in record.check.failed_resources:
            found |= {promise: LeftOut("replay_error")} if is_missed or promise in at_risk else {}
        elif any(map(site.is_outgrown, _pools(site, promise))):
            found[promise] = LeftOut("outgrown")
        elif is_missed and promise not in at_risk and not _has_changed(site, promise):
            started = site.judge.waited(
                replace(site.observed, attempts=site.observed.attempts.filter("has_run"))
            )
            is_kept = (
                promise not in started
                or started[promise].seconds <= site.judge.target(promise).seconds
            )
            found[promise] = LeftOut("never_started" if is_kept else "past")
    return found


def before_buying(goal: Goal, policies: list[Option]) -> dict[Promise, LeftOut]:
    """Of the promises that no policy keeps, those that are no ground for spending money."""
    site, found = goal.situation, dict[Promise, LeftOut]()
    usable, at_risk = [own for own in policies if not own.needs], goal.at_risk(Option())
    if not at_risk or any(map(goal.is_met, usable)):
        return found
    nodes = useful(goal, can_be_bought(site), Option())
    beyond_nodes = goal.at_risk(with_ample(site, Option(), nodes))
    for promise in sorted(at_risk):
        # A policy that keeps it, and puts no other at risk, is advice enough for this one.
        if any(goal.at_risk(own).keys() <= at_risk.keys() - {promise} for own in usable):
            continue
        target = site.judge.target(promise).seconds
        is_met = goal.predict(Option())[promise].is_within(target)
        gaps = _gaps(site, promise, "unreachable" if promise in beyond_nodes else "buy")
        is_off = site.replay_error.get(promise, 1) > thresholds.MOST_REPLAY_ERROR
        is_unexplained = unexplained_share(site, promise) > 0.5
        is_kept = is_met and site.recorded[promise].seconds <= target
        if is_kept and (promise in beyond_nodes or is_off or is_unexplained):
            found[promise] = LeftOut("close")
        elif gaps:
            found[promise] = LeftOut("evidence", gaps=gaps)
        elif is_off:
            found[promise] = LeftOut("replay_error")
        elif user := _deciding_user(goal, promise):
            found[promise] = LeftOut("one_user", user)
        elif is_unexplained and promise not in beyond_nodes:
            found[promise] = LeftOut("unexplained")
    return found


def unexplained_share(site: Situation, promise: Promise) -> float:
    """Of the waiting of the jobs that were late, in the replay of the record."""
    if site.model.record is None:
        return 0.0
    is_late = pl.col("wait_seconds") > site.judge.target(promise).seconds
    late = site.model.record.replayed.attempts.filter(site.judge.jobs_of(promise), is_late)
    return float(late["carried_seconds"].sum()) / (float(late["wait_seconds"].sum()) or 1)


def _pools(site: Situation, promise: Promise) -> list[str]:
    return site.jobs_of(promise)["pool"].unique().sort().to_list()


def _gaps(site: Situation, promise: Promise, conclusion: Conclusion) -> tuple[Gap, ...]:
    missing = site.missing[promise.resource]
    return tuple(
        gap
        for pool in _pools(site, promise)
        for gap in missing.overturns(conclusion, pool_name(pool))
    )


def _has_changed(site: Situation, promise: Promise) -> bool:
    """The cluster has grown or has other settings, in the period or since."""
    pools, model = site.pools_of(promise.resource), site.model
    has_grown = site.capacity(*pools) > 1.01 * sum(site.observed.capacity[pool] for pool in pools)
    is_ordered = any(node.resource == promise.resource for own in site.on_order for node in own)
    return (
        has_grown
        or is_ordered
        or bool(model.settings.at(model.from_at).differences(model.settings))
    )


def _deciding_user(goal: Goal, promise: Promise) -> str | None:
    """One whose own waits make the miss, or whose outsized work makes the others wait."""
    site, target = goal.situation, goal.situation.judge.target(promise).seconds
    ran = site.observed.attempts.filter(site.judge.jobs_of(promise)).drop_nulls("user_name")
    users = ran.group_by("user_name").agg(
        late=(pl.col("queued_seconds") > target).sum(),
        work=WORK.sum().round(),
        first=pl.col("job").min(),
    )
    if users.height < 2 or site.recorded[promise].seconds <= target:
        return None
    latest = users.sort("late", "first", descending=True)["user_name"][0]
    others = site.judge.waited(
        replace(site.observed, attempts=ran.filter(pl.col("user_name") != latest))
    )
    suspects = [latest] * (promise in others and others[promise].seconds <= target)
    (busiest, most), (_, second) = (
        users.sort("work", "first", descending=True).select("user_name", "work").rows()[:2]
    )
    if most >= max(
        thresholds.DOMINANT_SHARE * float(users["work"].sum()), thresholds.DOMINANT_FACTOR * second
    ):
        suspects.append(busiest)
    year = goal.predictions.year_of(Option())
    for user in dict.fromkeys(suspects):
        rest = goal.predictions.outcome(Option(), year, without_user=user).promises.get(promise)
        if rest and rest.seconds <= target:
            return str(user)
    return None
