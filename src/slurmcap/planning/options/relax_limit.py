"""Higher limits, for those that cause nearly all of the waiting on limits."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from slurmcap.cluster.settings import Owner, Setting
from slurmcap.cluster.settings.fields import LIMITS, split_tres
from slurmcap.cluster.settings.value import TODAY
from slurmcap.cluster.settings.wording import describe_limit
from slurmcap.planning.option import Policy
from slurmcap.planning.predictions import Goal
from slurmcap.planning.situation import Situation
from slurmcap.units import counted

NEARLY_ALL = 0.9
MOST_LIMITS = 20
INFERRED = (
    "The limit is inferred from the schedule. See where it is really set, with `sacctmgr show qos` "
    "and `sacctmgr show assoc`, and change it there."
)
LISTED_HIGHER = (
    "The listing that was loaded has a higher limit than the schedule shows. If it has been raised "
    "since, there is nothing more to do. If not, look in `sacctmgr show assoc`."
)


def propose(goal: Goal) -> Iterator[Policy]:
    site = goal.situation
    if not (binding := _binding(site)):
        return
    what = f"the limit of {describe_limit(binding[0])}"
    what += f" (and {counted(len(binding) - 1, 'other')})" * (len(binding) > 1)
    keys, is_inferred = tuple(row.key for row in binding), any(row.is_inferred for row in binding)
    places = [own for row in binding for own in _where_it_is_set(site, row)]
    # A line for a limit that is listed as higher already would lower it.
    listed = {row.key: row for row in site.model.settings.rows if row.holds_at(TODAY)}
    places = [own for own in places if not _is_listed_higher(own, listed.get(own.key))]
    if not places:
        yield Policy("relax_limit", f"see that {what} is gone", (), keys, (LISTED_HIGHER,))
        return
    # No line can be written that clears a limit which was never listed.
    last = {"raise sixteenfold": 16} if is_inferred else {"lift": 0}
    for verb, factor in {"double": 2, "quadruple": 4, **last}.items():
        raised = (
            Setting(row.owner, row.name, row.number * factor, row.tres) for row in places if factor
        )
        cautions = (INFERRED,) * is_inferred
        yield Policy("relax_limit", f"{verb} {what}", tuple(dict.fromkeys(raised)), keys, cautions)


def _is_listed_higher(limit: Setting, listed: Setting | None) -> bool:
    return listed is not None and listed.source == "loaded" and listed.number > limit.number


def _binding(site: Situation) -> list[Setting]:
    """Of those that still hold."""
    rules = site.explanation.rules
    held, full_anyway = site.explanation.rule_seconds.sum(axis=1).T
    seconds = (held - full_anyway) * [
        r.until == np.inf and r.name in LIMITS and r.number > 0 for r in rules
    ]
    order = np.argsort(-seconds, kind="stable")
    is_needed = seconds[order].cumsum() - seconds[order] < NEARLY_ALL * seconds.sum()
    return [rules[place] for place in order[is_needed][:MOST_LIMITS]]


def _where_it_is_set(site: Situation, limit: Setting) -> list[Setting]:
    """The schedule shows whose jobs a limit held, and not where it is set.

    One user's is most likely their QOS's limit for each user, unless others have gone beyond it.
    """
    if not limit.is_inferred:
        return [limit]
    owner, jobs = limit.owner, site.workload.jobs
    names = {
        "qos": owner.qos,
        "partition_name": owner.partition,
        "account": owner.account,
        "user_name": owner.user,
    }
    own = jobs.filter(True, **{column: name for column, name in names.items() if name})
    qos = own["qos"].drop_nulls().unique().sort().to_list()
    if owner.place == "qos":
        return [replace(limit, owner=Owner("qos", name)) for name in qos] or [limit]
    if owner.user and qos and _most_held_by_one_user(site, limit, qos) <= limit.number:
        name = "MaxTRESPerUser" if limit.tres else "MaxJobsPerUser"
        return [replace(limit, owner=Owner("qos", each), name=name) for each in qos]
    accounts = own["account"].drop_nulls().unique().sort()
    return [
        replace(limit, owner=Owner("association", account=a, user=owner.user)) for a in accounts
    ] or [limit]


def _most_held_by_one_user(site: Situation, limit: Setting, qos: list[str]) -> float:
    column = split_tres(limit.tres)[0]
    jobs = site.workload.jobs.filter(pl.col("qos").is_in(qos))
    jobs = jobs.select("attempt", "qos", amount=1 if column == "jobs" else column).unique("attempt")
    ran = site.observed.attempts.filter("has_run").join(jobs, on="attempt")
    start_at, amount = (
        pl.col("eligible_at") + pl.col("wait_seconds"),
        pl.col("amount").cast(pl.Float64),
    )
    changes = pl.concat(
        ran.select("user_name", "qos", at=at, change=change)
        for at, change in ((start_at, amount), (start_at + pl.col("run_seconds"), -amount))
    )
    held = pl.col("change").cum_sum().over("user_name", "qos")
    return float(changes.drop_nulls().sort("at", "change").select(held.max()).item() or 0)
