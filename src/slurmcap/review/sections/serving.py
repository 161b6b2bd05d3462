"""What the inference endpoints need, and how much of it the cluster already gives them."""

from slurmcap.review.chart import charted
from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.serving.charts import against_rate
from slurmcap.review.serving.size import promises
from slurmcap.review.table import DOLLARS, Column, Table
from slurmcap.serving.demand import Need, Serving
from slurmcap.units import counted, number, per_second
from slurmcap.warehouse.history import History


def build(history: History, review: Review) -> Section | None:
    if not (serving := review.serving):
        return None
    sized = {name: need for name, need in serving.workloads.items() if need.sizing}
    workloads = [
        Column("Requests a second", "sizing.traffic.rate"),
        Column("Replicas, with spares", "needed_replicas"),
        Column("GPUs", "needed_gpus"),
        Column("Cost an hour", "cost_per_hour", DOLLARS),
        Column("Cost of a million requests", "cost_per_million", DOLLARS),
    ]
    pools = [
        Column("GPUs needed", "needed_gpus"),
        Column("Already in the history", "held_gpus"),
        Column("Extra", "extra_gpus"),
    ]
    tables = [
        Table("serving_workloads", "Workload", workloads).add_each(sized),
        Table("serving_pools", "Pool", pools).add_each(serving.pools),
    ]
    charts = [
        against_rate(need.sizing, f"{name}: ") for name, need in charted(sized) if need.sizing
    ]
    return Section("Serving", _finding(serving), tables, {"workloads": charts}, serving)


def _finding(serving: Serving) -> Finding:
    needs = serving.workloads
    details = [_of_workload(name, need) for name, need in needs.items()] + serving.warnings
    unsized = sum(need.problem is not None for need in needs.values())
    if unsized == len(needs):
        return Finding("The GPUs that serving needs are unknown", details, is_concern=True)
    needed = sum(need.needed_gpus or 0 for need in needs.values())
    headline = f"Serving needs {'at least ' * bool(unsized)}{counted(needed, 'GPU')}"
    if serving.pools:
        extra = sum(pool.extra_gpus for pool in serving.pools.values())
        if round(extra, 2) == 0:
            headline += ", all of which Slurm's history already holds"
        elif extra < needed:
            headline += f", {number(extra)} more than Slurm's history holds for it"
        else:
            headline += " beyond the jobs in Slurm's history"
    is_short = any(map(_is_short, needs.values()))
    return Finding(headline, details, is_concern=is_short or bool(unsized))


def _is_short(need: Need) -> bool:
    now = need.current_replicas
    return bool(need.sizing and now and now < need.sizing.fewest_replicas)


def _of_workload(name: str, need: Need) -> str:
    if not need.sizing:
        return f"{name} is not counted. {need.problem}"
    spares = f", and {counted(need.spare_replicas, 'spare')}" * bool(need.spare_replicas)
    text = (
        f"{name} takes {counted(need.sizing.replicas, 'replica')} for {promises(need.sizing)} at "
        f"{per_second(need.sizing.traffic.rate)}{spares}."
    )
    if need.current_replicas:
        text += f" It has {need.current_replicas:,}{', too few for its target' * _is_short(need)}."
    return " ".join([text, *need.sizing.warnings])
