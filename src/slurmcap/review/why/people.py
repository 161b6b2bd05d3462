"""The story of a user's or an account's waits."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC

import polars as pl

from slurmcap.analysis.causes import CAUSES
from slurmcap.analysis.why import waits
from slurmcap.analysis.why.ahead import Ahead, find_ahead
from slurmcap.analysis.why.fair_share import Standing, standing_of
from slurmcap.analysis.why.lookup import Lookup
from slurmcap.analysis.why.waits import LongWait, PartitionWaits, Whose
from slurmcap.errors import SlurmcapError
from slurmcap.phrases import UNIT, sentence
from slurmcap.review.why import findings
from slurmcap.review.why.findings import HeldBy
from slurmcap.units import counted, duration


@dataclass(frozen=True)
class Waits:
    """Of the attempts that became eligible in the period. Filler has no part in the causes."""

    cluster: str
    user_name: str | None
    account: str | None
    accounts_below: int
    period: str
    attempts: int
    still_queued: int
    held_jobs: int  # at the last export, whatever the period
    by_partition: list[PartitionWaits]
    seconds_by_cause: dict[str, float]
    has_filler_left_out: bool
    limits: list[HeldBy]
    longest: list[LongWait]
    ahead: Ahead | None  # of the first of `longest`
    fair_share: list[Standing]  # a user has one in each account


def tell_of(lookup: Lookup, whose: Whose) -> Waits:
    account = whose.accounts[0] if whose.accounts else None
    selection = lookup.selection if lookup.has_dates else whose.recent_days(lookup)
    if not selection:
        raise SlurmcapError(
            f"No job of {who(whose.user_name, account)} was ever eligible to run.\n"
            "Each was held, or depended on another. `slurmcap why JOBID` tells of one."
        )
    period = lookup.period(selection)
    recorded, explanation = explained = lookup.explained(selection)
    arrivals = waits.arrivals_of(explained, whose)
    own = arrivals.filter("is_own")
    counts = own if own["is_filler"].all() else own.filter(is_filler=False)
    longest = waits.longest_waits(own)
    moment = min(period.to_at, whose.last_queued_at or period.to_at).astimezone(UTC)
    accounts = own["account"].value_counts().sort("count", "account", descending=True)["account"]
    limits = [findings.held_by(explanation.rules[each]) for each in waits.limits_that_held(own)]
    for named in waits.limits_in_reasons(explanation.settings, own):
        limits += findings.held_by_reason(named)
    return Waits(
        cluster=period.cluster,
        user_name=whose.user_name,
        account=account,
        accounts_below=len(whose.accounts or [None]) - 1,
        period=period.label,
        attempts=own.height,
        still_queued=int(own.filter(state="PENDING")["tasks"].sum()),
        held_jobs=whose.held_jobs,
        by_partition=waits.by_partition(arrivals),
        seconds_by_cause=counts.select(pl.col(CAUSES).sum()).row(0, named=True),
        has_filler_left_out=counts.height < own.height,
        limits=list(dict.fromkeys(limits)),
        longest=[LongWait(*row) for row in longest.select(list(LongWait.__annotations__)).rows()],
        ahead=find_ahead(recorded, explanation, longest["row"][0]) if longest.height else None,
        fair_share=[
            standing_of(lookup, explanation.settings, moment, each, whose.user_name)
            for each in (accounts[:3] if whose.user_name else [account])
        ],
    )


def who(user_name: str | None, account: str | None) -> str:
    parts = [user_name and f"user {user_name}", account and f"account {account}"]
    return " in ".join(filter(None, parts))


def heading(story: Waits) -> str:
    below = f" and the {story.accounts_below:,} below it" * bool(story.accounts_below)
    when = "all the history" if story.period == "all" else story.period
    counts = [
        f"{counted(story.attempts, 'attempt')} became eligible",
        f"{story.still_queued:,} still queued at the last export" * bool(story.still_queued),
        f"{story.held_jobs:,} held or waiting for another job" * bool(story.held_jobs),
    ]
    whose = sentence(who(story.user_name, story.account))
    return f"{whose}{below}, {when}: {'; '.join(filter(None, counts))}."


def partition_rows(story: Waits) -> list[list[str]]:
    """A table, its header first."""
    return [["Partition", "Started", "Mean wait", "Longest", "Others' mean"]] + [
        [
            f"{own.partition_name or 'any'}, {UNIT[own.resource]} jobs",
            f"{own.count:,}",
            *map(duration, (own.mean_seconds, own.longest_seconds, own.others_mean_seconds)),
        ]
        for own in story.by_partition
    ]


def waits_lines(story: Waits) -> Iterator[str]:
    return findings.paragraphs(
        _causes(story),
        findings.limit_lines(story.limits),
        _longest(story),
        _ahead(story),
        *map(findings.fair_share_lines, story.fair_share),
    )


def _causes(story: Waits) -> Iterator[str]:
    which = "Filler aside, these" if story.has_filler_left_out else "These"
    if total := sum(story.seconds_by_cause.values()):
        yield f"{which} jobs waited {duration(total)} between them:"
        yield from findings.cause_lines(story.seconds_by_cause)
    elif story.attempts:
        yield f"{which} jobs did not wait, as far as the records show."


def _longest(story: Waits) -> Iterator[str]:
    if story.longest:
        order = ", those still queued first" * (story.longest[0].state == "PENDING")
        yield f"The longest waits{order} (`slurmcap why JOBID` tells of each):"
    yield from findings.aligned(
        [
            own.job_id or "",
            "" if story.user_name else f"user {own.user_name or 'unknown'}",
            f"partition {own.partition_name}" if own.partition_name else "",
            duration(own.queued_seconds),
            f"mostly {own.cause}",
            "still queued" * (own.state == "PENDING"),
        ]
        for own in story.longest
    )


def _ahead(story: Waits) -> Iterator[str]:
    if story.ahead:
        yield f"Who was ahead of job {story.longest[0].job_id or 'at the top'}:"
        yield from findings.ahead_lines(story.ahead)
