"""Which limits a job counts towards, and which of those can hold it back."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from slurmcap.cluster.settings.fields import GROUP_LIMITS, is_cap
from slurmcap.cluster.settings.rows import Kind, Owner, Place, Setting
from slurmcap.cluster.settings.value import SlurmSettings

_PLACES: tuple[Place, ...] = ("qos", "association")
_MEMBERS = {"User": "user", "Account": "account"}


class Names(NamedTuple):
    """Whose job it is. Empty text where it is not known."""

    qos: str
    partition: str
    account: str
    user: str


class Charge(NamedTuple):
    limit: Setting
    member: object  # who has the limit to themselves, where it is one for each
    binds: bool


def member_of(limit: Setting) -> str | None:
    """`user` or `account`, if each of them has the limit to itself."""
    if limit.name == "MaxJobs":
        return None if limit.owner.user else "user"
    return _MEMBERS.get(limit.name.rpartition("Per")[2])


def stated_charges(settings: SlurmSettings, job: Names, moment: float) -> Iterator[Charge]:
    """A job counts towards the limits of both its QOS and of every association above it.

    A QOS that sets a limit lifts that same limit everywhere after it. Associations do not lift
    each other's Grp limits, but MaxJobs comes from the nearest one that has it.
    """
    if not settings.enforces_limits(moment):
        return

    def limits_of(owner: Owner) -> list[Setting]:
        own = (row for row in settings.of(owner) if is_cap(row) and not row.is_inferred)
        return [row for row in own if row.holds_at(moment)]

    lifted: set[tuple[str, str]] = set()
    for qos in qos_in_order(settings, job, moment):
        for limit in limits_of(Owner("qos", qos)):
            yield from _charge(limit, job, binds=(limit.name, limit.tres) not in lifted)
            lifted.add((limit.name, limit.tres))
    chain = settings.associations(job.account, job.user, job.partition, moment)
    limits = [limit for owner in chain for limit in limits_of(owner)]
    for limit in limits:
        if limit.name in GROUP_LIMITS:
            yield Charge(limit, None, binds=(limit.name, limit.tres) not in lifted)
    if job.user and (nearest := next((each for each in limits if each.name == "MaxJobs"), None)):
        is_lifted = {("MaxJobsPerUser", ""), ("MaxJobsPerAccount", "")} & lifted
        yield Charge(nearest, chain[0], binds=not is_lifted)


def qos_in_order(settings: SlurmSettings, job: Names, moment: float) -> list[str]:
    """The partition's QOS and then the job's, unless the job's has the flag OverPartQOS."""
    kind = Kind(qos=job.qos, partition_name=job.partition)
    order = [settings.partition(kind, moment).QOS, job.qos]
    if "overpartqos" in settings.qos(kind, moment).Flags:
        order.reverse()
    return [qos for qos in dict.fromkeys(order) if qos]


def inferred_charges(settings: SlurmSettings, job: Names) -> Iterator[Charge]:
    """The schedule showed these at work, so nothing overrides them."""
    for place, names in product(_PLACES, product(*((None, name) for name in job))):
        for limit in settings.of(Owner(place, *names)):
            if limit.is_inferred and is_cap(limit):
                yield from _charge(limit, job, binds=True)


def _charge(limit: Setting, job: Names, *, binds: bool) -> Iterator[Charge]:
    each = member_of(limit)
    if not each or getattr(job, each):
        yield Charge(limit, each and getattr(job, each), binds)
