"""What an admin should check before trusting the lines. Whoever shows them makes the sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from slurmcap.cluster.settings import CONF, Owner, Setting, SlurmSettings
from slurmcap.cluster.settings.fields import BACKFILL, LIMITS, default_of
from slurmcap.cluster.settings.rows import Key
from slurmcap.cluster.settings.wording import describe_limit, describe_owner
from slurmcap.scenarios.lines.consistency import PREEMPT_TYPE, accounting_for
from slurmcap.scenarios.lines.draft import ADDED, Draft

Why = Literal["inferred", "not_loaded", "needed", "overridden"]
_WEIGHTS = {
    ("qos", "Priority"): "PriorityWeightQOS",
    ("association", "Priority"): "PriorityWeightAssoc",
    ("association", "Fairshare"): "PriorityWeightFairshare",
    ("partition", "PriorityJobFactor"): "PriorityWeightPartition",
}


@dataclass(frozen=True)
class Note:
    """
    | `why` | Of `setting` |
    |---|---|
    | `inferred` | Today's value comes from the schedule, so the undoing line may be wrong |
    | `not_loaded` | Today's value is taken to be Slurm's default, with the same doubt |
    | `needed` | A line does nothing without it, and it is not set or not known to be |
    | `overridden` | This tighter limit stops holding where the new one does |
    """

    setting: str
    why: Why


def notes_on(today: SlurmSettings, then: SlurmSettings, keys: list[Key]) -> list[Note]:
    old, new = Draft(today), Draft(then)
    keys = [key for key in keys if key.owner.place != "observed"]
    needed = (Note(own, "needed") for key in keys for own in _needed(new, key))
    overridden = (Note(own, "overridden") for key in keys for own in _overridden(old, new, key))
    return list(dict.fromkeys([*needed, *overridden, *_doubts(old, new, keys)]))


def _doubts(old: Draft, new: Draft, keys: list[Key]) -> Iterator[Note]:
    """One for each setting, however many own it."""
    inferred = [row for row in old.rows.values() if row.is_inferred]
    owners: dict[tuple[str, str, Why], list[Owner]] = {}
    for key in keys:
        alike = [
            row for row in inferred if row.key[1:] == key[1:] and _overlap(row.owner, key.owner)
        ]
        if key.name in LIMITS:
            # Nothing overrides these in the replay, wherever they are really set.
            yield from (Note(describe_limit(row), "inferred") for row in alike if row.key != key)
            alike = [row for row in alike if row.key == key]
        if alike or not (old.is_known(key) or new.value(Key(key.owner, ADDED))):
            name = "=".join(filter(None, key[1:]))
            name = "SchedulerParameters" if key.name in BACKFILL else name
            why: Why = "inferred" if alike else "not_loaded"
            owners.setdefault((name, key.owner.place, why), []).append(key.owner)
    for (name, _, why), own in owners.items():
        first, *others = dict.fromkeys(own)
        whose = describe_owner(first) + (f" and {len(others)} more" if others else "")
        yield Note(f"{name} of {whose}" if whose else name, why)


def _overlap(one: Owner, other: Owner) -> bool:
    pairs = zip(one, other, strict=True)
    return all(ours == theirs or None in (ours, theirs) for ours, theirs in pairs)


def _needed(new: Draft, key: Key) -> Iterator[str]:
    def lacks(own: Key, wanted: str) -> bool:
        return new.value(own) != wanted or not new.is_known(own)

    for own, entries in accounting_for(new, key).items():
        if not new.is_known(own) or not set(entries) <= set(new.entries(own)):
            yield f"{own.name}={entries[-1]}"
    if new.value(key) == default_of(key):
        return
    place = key.owner.place
    if (weight := _WEIGHTS.get((place, key.name))) and not new.value(Key(CONF, weight)):
        yield f"{weight} above 0"
    is_weighed = weight or key.name.startswith("PriorityWeight")
    if is_weighed and lacks(Key(CONF, "PriorityType"), "priority/multifactor"):
        yield "PriorityType=priority/multifactor"
    if key.name in ("Preempt", "PreemptMode", "GraceTime") and key.owner != CONF:
        wanted = "preempt/qos" if place == "qos" else "preempt/partition_prio"
        if lacks(PREEMPT_TYPE, wanted) and new.value(key) != new.inherited(key):
            yield f"PreemptType={wanted}"
    if key.name == ADDED and not any(row.value == key.owner.qos for row in _attached(new)):
        yield f"QOS={key.owner.qos} on a partition"


def _attached(new: Draft) -> list[Setting]:
    return [row for row in new.rows.values() if row.name == "QOS"]


def _overridden(old: Draft, new: Draft, key: Key) -> Iterator[str]:
    """A partition's QOS overrides the same limit in the QOS of its jobs."""
    attached = {row.value for row in _attached(new)}
    if key.name not in LIMITS or key.owner.qos not in attached or key not in new.rows:
        return
    for row in old.rows.values():
        is_same = row.key[1:] == key[1:] and row.owner.qos not in (None, *attached)
        is_tighter = is_same and not row.is_inferred and row.number < new.rows[key].number
        if is_tighter and "overpartqos" not in new.entries(Key(row.owner, "Flags")):
            yield describe_limit(row)
