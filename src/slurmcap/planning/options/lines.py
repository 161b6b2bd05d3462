"""What the policies share in writing Slurm's lines."""

import shlex
from collections.abc import Iterable, Sequence
from typing import Literal

from slurmcap.planning.option import Policy
from slurmcap.planning.situation import Situation
from slurmcap.scenarios.lines import with_policy

Names = dict[str, list[str]]  # by tier


def from_lines(site: Situation, name: str, title: str, lines: Iterable[str]) -> Policy:
    """The lines are read as an admin's would be, so what is replayed is what they do."""
    today = site.model.settings
    then = with_policy(today, site.workload.jobs, list(lines))
    known, kept = set(today.rows), {row.key for row in then.rows}
    settings = tuple(row for row in then.rows if row not in known)
    return Policy(
        name, title, settings, tuple({row.key: 0 for row in today.rows if row.key not in kept})
    )


def names_of(
    site: Situation, column: Literal["qos", "partition_name"], tiers: Sequence[str]
) -> Names:
    """Each tier's QOS or partitions, quoted for a line. Empty unless they tell the tiers apart."""
    pairs = {
        (kind.tier, name)
        for kind in site.model.kinds
        if kind.tier in tiers
        for name in (getattr(kind, column) or "").split(",")
    }
    names = [name for _, name in pairs]
    if "" in names or len(set(names)) < len(names):
        return {}
    return {tier: sorted(shlex.quote(name) for own, name in pairs if own == tier) for tier in tiers}
