"""Finds the limits that no listing states, from Reason and from plateaus in concurrent use.

A peak proves nothing, since every user has one. The sign of a cap is a job that fitted, yet did
not start until one of its group's own jobs ended; docs/causes.md has the test.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from slurmcap.analysis.causes.group_use import GroupUse, group_use
from slurmcap.analysis.causes.reasons import Measure, read_reason
from slurmcap.analysis.recorded import Recorded
from slurmcap.analysis.recorded.tables import row_kinds
from slurmcap.cluster.arrays import Bools, Floats, Ints, floats, ints, offsets
from slurmcap.cluster.nodes import CPU, GPU
from slurmcap.cluster.settings import Owner, Setting
from slurmcap.cluster.settings.fields import TRES_OF_COLUMN
from slurmcap.cluster.settings.limits import amounts_of
from slurmcap.cluster.settings.rows import Place
from slurmcap.units import DAY, WEEK

# Longer than a scheduler takes to notice that a job fits: Slurm's slowest pass comes each minute.
SCHEDULER_DELAY_SECONDS = 90.0
FEWEST_RELEASES = 4
FALSE_ALARM_RATE = 1e-4
# Short of this many, a cap must also account for most of the time that its group waited and fitted.
AMPLE_RELEASES = 20
# A cap that was exceeded at other times must have held for this long to count as one that changed.
SHORTEST_CAP_SECONDS = 2 * WEEK
# Any passing obstacle keeps one burst of jobs to the same few nodes, which looks just like a cap.
# So a cap must show over this long, or over this share of a shorter record.
SHORTEST_PLATEAU_SECONDS, SHORTEST_PLATEAU_SHARE = DAY, 0.1

# Whose use a hidden cap may count, the simplest first.
_OWNERS = (
    ("user_name",),
    ("user_name", "qos"),
    ("user_name", "partition_name"),
    ("account",),
    ("account", "qos"),
    ("qos",),
)


@dataclass(frozen=True)
class _Grouping:
    """The attempts in groups that have the same owners, and what each group held."""

    measure: Measure
    groups: pl.DataFrame
    group: Ints
    amount: Ints
    use: GroupUse
    start_at: Floats  # NaN unless it started before the period ended
    after: Ints  # what its group held once it had started

    def rule(self, group: int, cap: int, *, is_shared: bool) -> Setting:
        owners: dict[str, Any] = self.groups.row(group, named=True)
        name = "Grp{}"
        if is_shared:
            each = self.groups.columns[0]
            name = "Max{}PerUser" if each == "user_name" else "Max{}PerAccount"
            del owners[each]
        account, user = owners.get("account"), owners.get("user_name")
        place: Place = "association" if account or user else "qos"
        owner = Owner(place, owners.get("qos"), owners.get("partition_name"), account, user)
        tres = TRES_OF_COLUMN[self.measure]
        name = "MaxJobs" if user and not tres else name.format("TRES" if tres else "Jobs")
        return Setting(owner, name, cap, tres, "inferred")

    def scopes(self) -> Ints:
        """For each group, a number that it shares with the groups that differ only in member."""
        return row_kinds(self.groups.with_columns(pl.lit(0).alias(self.groups.columns[0])))[1]

    def is_named(self, group: int) -> bool:
        return None not in self.groups.row(group)


def _grouping(recorded: Recorded, owners: tuple[str, ...], measure: Measure) -> _Grouping:
    groups, group = row_kinds(recorded.attempts.select(owners))
    amount = amounts_of(recorded.attempts, measure)
    start_at = recorded.numbers("used_from_at")
    use = group_use(group, amount, start_at, recorded.numbers("used_until_at"))
    start_at[start_at >= recorded.to_at] = np.nan
    after = np.where(np.isnan(start_at), 0, use.at(group, np.nan_to_num(start_at)))
    return _Grouping(measure, groups, group, amount, use, start_at, ints(after))


def infer_from_reasons(recorded: Recorded, has_limit_reason: Bools) -> tuple[list[Setting], Bools]:
    """The caps behind these jobs' Reasons, and which of the jobs they account for.

    Slurm says that there was a cap, so the peak is taken for it if most of the jobs that carry
    the Reason would have gone over that peak.
    """
    rules: list[Setting] = []
    is_covered = np.zeros(len(has_limit_reason), np.bool_)
    eligible_at, seconds = recorded.numbers("eligible_at"), recorded.numbers("queued_seconds")
    for reason in recorded.attempts.filter(has_limit_reason)["reason"].unique().sort():
        measure, groupings = read_reason(reason) or ("jobs", ())
        has_reason = (
            has_limit_reason & (recorded.attempts["reason"] == reason).fill_null(False).to_numpy()
        )
        for owners in groupings:
            jobs = np.flatnonzero(has_reason & ~is_covered)
            if not len(jobs):
                break
            own = _grouping(recorded, owners, measure)
            moments = eligible_at[jobs, None] + seconds[jobs, None] * np.linspace(0.001, 0.999, 9)
            wanted = own.use.at(own.group[jobs, None], moments).max(axis=1) + own.amount[jobs]
            is_shared = "Per" in reason
            unit = (own.scopes() if is_shared else np.arange(own.groups.height))[own.group]
            peaks = np.zeros(unit.max() + 1, np.int64)
            np.maximum.at(peaks, unit, own.after)
            for each in np.unique(unit[jobs]):
                is_own = unit[jobs] == each
                is_over, group = wanted[is_own] > peaks[each], own.group[jobs[is_own][0]]
                if peaks[each] and is_over.mean() >= 0.5 and own.is_named(group):
                    rules.append(own.rule(int(group), int(peaks[each]), is_shared=is_shared))
                    is_covered[jobs[is_own]] = True
    return list(dict.fromkeys(rules)), is_covered


@dataclass(frozen=True)
class _Plateau:
    rule: Setting
    held: Ints  # the jobs that fitted and waited at the cap
    chance: float  # that one of the group's other jobs fitted and waited
    tried: Ints  # all of the group's jobs


def infer_from_plateaus(
    recorded: Recorded, last_fit_seconds: Floats, is_covered: Bools
) -> list[Setting]:
    """`is_covered` marks the jobs whose waiting other limits account for."""
    is_tried = recorded.flags("is_arrival") & (recorded.numbers("started_at") < recorded.to_at)
    is_tried &= ~is_covered
    # Each kind is tested apart, as the chance of waiting with room can differ a lot between them.
    rules = [
        *_tested(recorded, "gpus", is_tried & (recorded.resources == GPU), last_fit_seconds),
        *_tested(recorded, "cpus", is_tried & (recorded.resources == CPU), last_fit_seconds),
    ]
    return list(dict.fromkeys(rules))


def _tested(
    recorded: Recorded, resource: Measure, is_tried: Bools, last_fit_seconds: Floats
) -> list[Setting]:
    started_at = recorded.numbers("started_at")
    is_held = is_tried & (last_fit_seconds >= SCHEDULER_DELAY_SECONDS)
    if is_held.sum() < FEWEST_RELEASES:
        return []
    plateaus = [
        plateau
        for measure in (resource, "jobs")
        for owners in _distinct_owners(recorded.attempts)
        for plateau in _plateaus(_grouping(recorded, owners, measure), is_tried, is_held)
    ]
    rules, tests = [], len(plateaus)
    shortest = min(SHORTEST_PLATEAU_SECONDS, SHORTEST_PLATEAU_SHARE * np.ptp(started_at[is_tried]))
    plateaus = [each for each in plateaus if np.ptp(started_at[each.held]) >= shortest]
    # The cap that accounts for most goes first, and the next is tested on the jobs that remain.
    for plateau in sorted(plateaus, key=lambda each: -_releases(started_at[each.held])):
        releases = _releases(started_at[plateau.held[is_held[plateau.held]]])
        is_main = last_fit_seconds[plateau.held].sum() >= last_fit_seconds[plateau.tried].sum() / 2
        is_enough = releases >= (FEWEST_RELEASES if is_main else AMPLE_RELEASES)
        if is_enough and plateau.chance**releases * tests < FALSE_ALARM_RATE:
            rules.append(plateau.rule)
            is_held[plateau.held] = False
    return rules


def _distinct_owners(attempts: pl.DataFrame) -> list[tuple[str, ...]]:
    """A column with one value divides nothing, and a cap on all jobs is just the capacity."""
    columns = {name for owners in _OWNERS for name in owners} - {"user_name"}
    idle = {name for name in columns if attempts[name].n_unique() < 2}
    return [owners for owners in _OWNERS if not idle & set(owners)]


def _releases(started_at: Floats) -> int:
    """Jobs that start together were let go by one event, and count once."""
    return int((np.diff(np.sort(started_at), prepend=-np.inf) > SCHEDULER_DELAY_SECONDS).sum())


def _plateaus(own: _Grouping, is_tried: Bools, is_held: Bools) -> Iterator[_Plateau]:
    wanted = (
        own.use.at(own.group, np.nan_to_num(own.start_at) - SCHEDULER_DELAY_SECONDS) + own.amount
    )
    usual_chance = (is_held.sum() + 1) / (is_tried.sum() + 2)

    def test(jobs: Ints, *, is_shared: bool) -> Iterator[_Plateau]:
        for cap, since, until in _caps_to_test(own, jobs, jobs[is_held[jobs]], wanted):
            start_at = own.start_at[jobs]
            tried = jobs[is_tried[jobs] & (start_at >= since) & (start_at < until)]
            held = tried[is_held[tried] & (wanted[tried] > cap)]
            others = tried[wanted[tried] <= cap]
            if len(held) and (not is_shared or _is_common(own, held)):
                rest = (is_held.sum() - len(held) + 1) / (is_tried.sum() - len(held) + 2)
                chance = (is_held[others].sum() + 2 * usual_chance) / (len(others) + 2)
                rule = own.rule(int(own.group[held[0]]), cap, is_shared=is_shared)
                yield _Plateau(
                    replace(rule, since=since, until=until), held, max(chance, rest), tried
                )

    if own.groups.columns[0] != "qos":
        for jobs in _split(own.scopes()[own.group], is_held):
            if own.is_named(own.group[jobs[0]]):
                yield from test(jobs, is_shared=True)
    for jobs in _split(own.group, is_held):
        if own.is_named(own.group[jobs[0]]):
            yield from test(jobs, is_shared=False)


def _split(unit: Ints, is_held: Bools) -> Iterator[Ints]:
    """The jobs of each unit that had enough of them held to show anything."""
    order, first = np.argsort(unit, kind="stable"), offsets(np.bincount(unit))
    for each in np.flatnonzero(np.bincount(unit[is_held]) >= FEWEST_RELEASES):
        yield order[first[each] : first[each + 1]]


def _is_common(own: _Grouping, held: Ints) -> bool:
    """One user's plateau does not show that the others have the same cap."""
    groups = own.group[held]
    counts = [_releases(own.start_at[held[groups == each]]) for each in np.unique(groups)]
    return sum(count >= 2 for count in counts) >= 2


def _caps_to_test(
    own: _Grouping, jobs: Ints, held: Ints, wanted: Ints
) -> Iterator[tuple[int, float, float]]:
    """The caps worth testing: the peak, and the level at which jobs were most often let go."""
    peak = int(own.after[jobs].max())
    yield peak, -math.inf, math.inf
    released = held[wanted[held] > own.after[held]]
    level = int(np.bincount(own.after[released], minlength=1).argmax())
    if not 0 < level < peak:
        return
    breaches = np.sort(own.start_at[jobs[own.after[jobs] > level]])
    at_level = np.sort(own.start_at[released[own.after[released] == level]])
    span = np.searchsorted(breaches, at_level)
    best = np.bincount(span).argmax()
    if np.ptp(at_level[span == best]) >= SHORTEST_CAP_SECONDS:
        edges = floats([-math.inf, *breaches, math.inf])
        yield level, float(edges[best] + 1), float(edges[best + 1])
