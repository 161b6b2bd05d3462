"""What the plan assumes, and what it leaves out."""

import polars as pl

from slurmcap.phrases import UNIT, listed, sentence
from slurmcap.planning.options.outcome import FEWEST_JOBS
from slurmcap.planning.options.study import Study
from slurmcap.quality.results import Quality
from slurmcap.serving.demand import Serving
from slurmcap.units import counted, percent

# With less of it, interactive work is the odd shell on a batch cluster.
NOTED_INTERACTIVE_SHARE = 0.05


def price_assumptions(study: Study) -> list[str]:
    """Pools that cost the same share a line."""
    unset = (
        f"No price is set, so there are no money figures. Set `{study.resource}_hour` under [cost]."
    )
    pools: dict[str, list[str]] = {}
    for name, pool in study.pools.items():
        pools.setdefault(pool.price.statement if pool.price else unset, []).append(name)
    return [text if len(pools) == 1 else f"{listed(own)}: {text}" for text, own in pools.items()]


def notes(study: Study, serving: Serving | None) -> list[str]:
    lines = [
        _interactive(study),
        _filler(study),
        _unjudged(study),
        _unpromised(study),
        _without_hardware(study),
    ]
    unit = UNIT[study.resource]
    lines += [
        f"{counted(pool.serving, unit)} of the {name} pool are set aside for serving that does not "
        "run as Slurm jobs."
        for name, pool in study.pools.items()
        if pool.serving
    ]
    if serving and (failed := [name for name, own in serving.workloads.items() if own.problem]):
        lines.append(f"The plan leaves out {listed(failed)}, which could not be sized for serving.")
    if for_sale := study.config.hardware:
        lines.append(
            f"The plan does not weigh the {counted(len(for_sale), 'type')} of hardware listed for "
            "sale: it only adds nodes like today's. To weigh them, write [[scenarios]]."
        )
    if ruled_out := study.config.plan.rule_out:
        lines.append(
            f"The config rules out {listed([f'`{name}`' for name in ruled_out], most=99)}."
        )
    return [line for line in lines if line]


def left_out(quality: Quality) -> list[str]:
    """Rules of the config that match no job, and outages that do not count as demand."""
    checks = (c for c in quality.failed if c.suite == "config" or "outage" in c.check)
    return [f"{c.problem}{': ' * bool(c.examples)}{'; '.join(c.examples[:2])}." for c in checks]


def _interactive(study: Study) -> str:
    tiers = [name for name, tier in study.tiers.items() if tier.is_interactive]
    jobs = study.bench.usual.jobs.filter("is_arrival", ~pl.col("is_filler"))
    share = jobs.filter(job_class="interactive").height / max(1, jobs.height)
    if not tiers and share < NOTED_INTERACTIVE_SHARE:
        return ""
    what = f"{listed(tiers)} jobs" if tiers else f"{percent(share)} of the jobs"
    return sentence(
        f"{what} have people waiting on them. Such work needs headroom or autoscaling, which a "
        "queueing plan does not give: see `slurmcap serving`."
    )


def _filler(study: Study) -> str:
    tiers = listed([name for name, tier in study.tiers.items() if tier.is_filler])
    if not tiers:
        return ""
    if study.filler_lever:
        return f"The {tiers} jobs make others wait, so every change starts with their giving way."
    return f"The {tiers} jobs are filler, and are left out of the forecast and the options."


def _unjudged(study: Study) -> str:
    if study.bench.promises.is_shared:
        return ""
    jobs = study.arrivals().filter("has_run")
    few = (
        jobs.group_by("pool", "tier").len().filter(pl.col("len") < FEWEST_JOBS).sort("pool", "tier")
    )
    names = [tier if len(study.pools) == 1 else f"{tier} in {pool}" for pool, tier, _ in few.rows()]
    return (
        f"With under {FEWEST_JOBS} jobs, no target is judged for {listed(names)}." if names else ""
    )


def _unpromised(study: Study) -> str:
    targets = study.bench.promises.targets
    names = [n for n, tier in study.tiers.items() if not tier.is_filler and n not in targets]
    return f"No target is set for {listed(names)}, so those waits decide nothing." if names else ""


def _without_hardware(study: Study) -> str:
    arrivals = study.bench.usual.jobs.filter("is_arrival", resource=study.resource)
    gone = sorted(set(arrivals["pool"]) - study.pools.keys())
    return (
        f"The jobs of {listed(gone)} are not planned for: it has no hardware now." if gone else ""
    )
