"""The practices of good capacity planning, each judged from the data."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from slurmcap.analysis.spares import RULE_SHARE
from slurmcap.config import Config
from slurmcap.phrases import listed
from slurmcap.review import gaps
from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import TEXT, WORD, Column, Status, Table
from slurmcap.units import counted, number, percent
from slurmcap.warehouse.history import History

Outcome = Literal["met", "not_met", "unknown"]
Judged = tuple[Outcome, str]


@dataclass(frozen=True)
class Item:
    practice: str
    status: Outcome
    evidence: str


@dataclass(frozen=True)
class _Gangs:
    gangs: int
    heterogeneous_gangs: int
    staggered_gangs: int


_STATUSES = {
    "met": Status("Met", "met"),
    "not_met": Status("Not met", "missed"),
    "unknown": Status("Unknown"),
}


def build(history: History, review: Review) -> Section:
    items = _judge(review, history)
    counts = Counter(item.status for item in items.values())
    headline = f"{counts['met']} of {counts.total()} good practices are met"
    if counts["unknown"]:
        headline += f", and {counts['unknown']} cannot be judged from the data"
    columns = [
        Column("Status", lambda item: _STATUSES[item.status], WORD),
        Column("Evidence", "evidence", TEXT),
    ]
    table = Table("checklist", "Practice", columns)
    table.add_each({item.practice: item for item in items.values()})
    return Section("Checklist", Finding(headline), [table], json=items)


def _judge(review: Review, history: History) -> dict[str, Item]:
    [gangs] = history.rows("gang_starts", _Gangs)
    return {
        "arrivals": Item("Arrivals are measured", *_arrivals(review)),
        "service_time": Item("Run time is modelled apart from waiting", *_service_time(review)),
        "heavy_traffic": Item("A heavy-traffic estimate is computed", *_heavy_traffic(review)),
        "simulation": Item("A simulation runs on the real jobs", *_simulation(review)),
        "preemption": Item("Preempted jobs checkpoint", *_preemption(review, history.config)),
        "tiers": Item("Work is in tiers, by promised wait", *_tiers(review)),
        "gang_scheduling": Item("A job gets all of its nodes at once", *_gangs(gangs)),
        "spare_capacity": Item("5% of capacity is spare", *_spare_capacity(review)),
        "quarterly_review": Item("Capacity is reviewed every quarter", *_quarterly(review)),
    }


def _arrivals(review: Review) -> Judged:
    covered = f"The data covers {percent(review.coverage.covered_share)} of the period"
    if review.arrivals.verdict is None:
        return "not_met", f"{covered}, with too few hours or jobs to judge their pattern."
    if not review.coverage.is_complete:
        return "not_met", f"{covered}."
    return "met", f"{covered}, with {counted(review.arrivals.count, 'arrival')}."


def _service_time(review: Review) -> Judged:
    if not review.runtime.fits:
        return "not_met", "Too few jobs have finished, or their run times do not vary."
    return "met", f"Distributions were fitted to {counted(review.runtime.count, 'run time')}."


def _heavy_traffic(review: Review) -> Judged:
    pools = [pool.formulas for pool in review.pools.values() if pool.formulas]
    if not pools and review.totals.is_size_guessed:
        return "not_met", "The formulas need the cluster's size."
    if not pools:
        return "not_met", "The formulas need more jobs, with their sizes and run times."
    if any("overload" in pool.caveats for pool in pools):
        return "met", "Kingman's formula shows more work than a pool can do."
    return "met", "Kingman's formula was applied to each pool that had work."


def _simulation(review: Review) -> Judged:
    if review.is_synthetic:
        return "not_met", "These jobs are synthetic."
    if review.predictions.replay.mean_seconds is None:
        return "not_met", "The jobs could not be replayed."
    return "met", "The period's jobs were replayed."


def _preemption(review: Review, config: Config) -> Judged:
    if not any(file.origin in ("sacct", "jobcomp", "log") for file in review.files):
        return "unknown", "Only Slurm's own records show preemption."
    preempted = {
        tier: amount.attempts
        for tier, endings in review.failures.by_tier.items()
        if (amount := endings.by_outcome.get("preempted")) and amount.attempts
    }
    if not preempted:
        return "not_met", "No job was preempted."
    seen = f"Preemption ended {counted(sum(preempted.values()), 'attempt')}"
    checkpointing = {tier.name for tier in config.tiers if tier.checkpoint}
    if unstated := sorted(preempted.keys() - checkpointing):
        return "unknown", f"{seen}. The config does not say whether {listed(unstated)} checkpoints."
    return "met", f"{seen}, all in tiers that checkpoint."


def _tiers(review: Review) -> Judged:
    tiers = review.tiers.values()
    if len(tiers) < 2:
        has_names = "all" not in review.tiers
        if has_names:
            return "not_met", "All jobs are in one tier."
        return "unknown", "The data has no QOS or partition."
    if unset := [tier.tier for tier in tiers if tier.target_seconds is None and not tier.is_filler]:
        return "unknown", f"The config gives no target for {listed(unset)}."
    return "met", f"Each of {number(len(tiers))} tiers has a target, or is filler."


def _gangs(found: _Gangs) -> Judged:
    if not found.gangs:
        return "unknown", "The data shows no job on several nodes."
    if found.staggered_gangs:
        return "not_met", f"{counted(found.staggered_gangs, 'job')} started in pieces."
    if found.heterogeneous_gangs:
        return "met", f"{counted(found.heterogeneous_gangs, 'heterogeneous job')} started whole."
    return "unknown", "Slurm allocates a job's nodes together, but one record cannot show that."


def _spare_capacity(review: Review) -> Judged:
    if lacking := review.missing_evidence.overturns("buy"):
        return "unknown", gaps.what_to_export(lacking)
    if not review.waits.promises:
        return "unknown", "The config sets no wait target."
    if not review.plan or review.plan.verdict == "no_advice":
        return "unknown", "What the work needs is known only from a plan."
    short = [
        name
        for name, pool in review.plan.pools.items()
        if pool.resource == review.resource and (pool.sizing.replay is not None or pool.runs_out)
        if pool.sizing.replay is None or pool.capacity < pool.sizing.replay * (1 + RULE_SHARE)
    ]
    if not short:
        return "met", "There is at least 5% more than the wait targets need."
    where = "There is" if len(review.plan.pools) == 1 else f"In {listed(short)} there is"
    return "not_met", f"{where} no 5% beyond what the wait targets need under today's policy."


def _quarterly(review: Review) -> Judged:
    if review.plan and review.plan.previous:
        return "met", f"The archive has the plan made for {review.plan.previous.made_for}."
    return "unknown", "The archive has no plan from the quarter before."
