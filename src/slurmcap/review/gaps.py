"""Says what the loaded files lack, and what to export to mend it."""

from collections.abc import Sequence

from slurmcap.analysis.evidence import Gap, Kind
from slurmcap.phrases import listed
from slurmcap.units import counted

_EXPORT: dict[Kind, str] = {
    "holds": "export the jobs from sacct, with Eligible",
    "lost_attempts": "export again with sacct --duplicates",
    "unused_partition": "export the jobs of all partitions",
    "missing_jobs": "export the jobs of all accounts, QOS and states",
    "unsized_jobs": "export those jobs from sacct, with AllocTRES",
    "gpu_shares": "load a listing of nodes with their shards",
    "unstored_shares": "ingest their export again with --replace",
    "guessed_size": "load the output of scontrol show node",
}


def what_to_export(gaps: Sequence[Gap]) -> str:
    """Of the first gap's kind, and short enough for a subject line."""
    return _sentences(_by_kind(gaps)[0])[0]


def explained(gaps: Sequence[Gap]) -> list[str]:
    """What each kind of gap leaves in doubt."""
    return [_sentences(own)[1] for own in _by_kind(gaps)]


def in_full(gaps: Sequence[Gap]) -> list[str]:
    return [" ".join(_sentences(own)) for own in _by_kind(gaps)]


def is_named(gap: Gap, headline: str) -> bool:
    return _EXPORT[gap.kind] in headline


def _by_kind(gaps: Sequence[Gap]) -> list[list[Gap]]:
    return [[g for g in gaps if g.kind == kind] for kind in dict.fromkeys(g.kind for g in gaps)]


def _sentences(gaps: Sequence[Gap]) -> tuple[str, str]:
    jobs = counted(sum(gap.jobs for gap in gaps), "job")
    names = list(dict.fromkeys(name for gap in gaps for name in gap.partitions))
    partitions = f"partition{'s' * (len(names) > 1)} {listed(names, most=3)}"
    pools = [gap.pool for gap in gaps if gap.pool != "all"]
    texts: dict[Kind, tuple[str, str]] = {
        "holds": (
            "Long waits may have been holds",
            f"{jobs} stood beside free nodes for long enough to pass the target. The data does not "
            "say when they became eligible, and a hold or a dependency is not a wait.",
        ),
        "lost_attempts": (
            "Earlier runs of requeued jobs are missing",
            f"{jobs} had been requeued, and their earlier runs are not in the data, so use is "
            "understated.",
        ),
        "unused_partition": (
            f"The data has no job of {partitions}",
            f"If jobs of {partitions} were left out, use is understated. If there were none, "
            "loading the output of `sreport cluster utilization` shows that.",
        ),
        "missing_jobs": (
            "Many job ids belong to no loaded job",
            "If those jobs ran, use is understated. If not, loading the output of "
            "`sreport cluster utilization` shows that.",
        ),
        "unsized_jobs": (
            "Some jobs do not say what they held",
            f"{jobs} ran with no record of their GPUs or CPUs, so use is understated.",
        ),
        "gpu_shares": (
            "Jobs held shares of a GPU, of unknown size",
            f"{jobs} held shards or MPS shares, which add no hours until `scontrol show node` says "
            "how many make a GPU.",
        ),
        "unstored_shares": (
            "Jobs that share a GPU are not counted",
            "An earlier slurmcap loaded them without their shards or MPS shares, so use is "
            "understated.",
        ),
        "guessed_size": (
            f"The size of {listed(pools, most=3) or 'the cluster'} is unknown",
            "Use alone cannot tell a full cluster from a larger one with limits on its users. "
            "`--capacity` or the config can state the size too.",
        ),
    }
    lack, doubt = texts[gaps[0].kind]
    return f"{lack}: {_EXPORT[gaps[0].kind]}.", doubt
