"""The scheduler as Slurm's own settings describe it, where those were loaded."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

from slurmcap.analysis.recorded.layout import partitions_of
from slurmcap.analysis.recorded.tables import read_latest
from slurmcap.cluster.arrays import Floats, floats
from slurmcap.model.model import Kind
from slurmcap.replay import Policy, Tier
from slurmcap.units import DAY, HOUR, MINUTE
from slurmcap.warehouse.history import History

_TIME = re.compile(r"(?:(\d{1,9})-)?(\d{1,9})(?::(\d{1,9}))?(?::(\d{1,9}))?")
_WEIGHTS = {
    "weight_qos": "priorityweightqos",
    "weight_partition": "priorityweightpartition",
    "weight_size": "priorityweightjobsize",
    "weight_age": "priorityweightage",
    "weight_fair_share": "priorityweightfairshare",
}


@dataclass(frozen=True)
class Configuration:
    """Each part is empty if it was not loaded."""

    settings: dict[str, str]  # in lower case
    qos: dict[str | None, dict[str, Any]]
    partitions: dict[str | None, dict[str, Any]]
    account_shares: dict[str, float]

    def own_qos(self, kind: Kind) -> dict[str, Any]:
        return self.qos.get(kind.qos, {})

    def own_partition(self, kind: Kind) -> dict[str, Any]:
        return self.partitions.get(partitions_of(kind.partition_name)[0], {})

    def seconds(self, setting: str, default: float) -> float:
        seconds = slurm_seconds(self.settings.get(setting, ""))
        return default if seconds is None else seconds


def read_configuration(history: History) -> Configuration:
    def keyed(view: str, column: str) -> dict[Any, dict[str, Any]]:
        return {row[column]: row for row in read_latest(history, view).iter_rows(named=True)}

    settings = read_latest(history, "slurm_settings").select("setting", "value").drop_nulls()
    shares = read_latest(history, "associations").select("account", "user_name", "shares").rows()
    return Configuration(
        settings={setting: value.lower() for setting, value in settings.rows()},
        qos=keyed("qos", "qos"),
        partitions=keyed("partitions", "partition_name"),
        account_shares={name: own for name, user, own in shares if not user and own is not None},
    )


def slurm_seconds(text: str) -> float | None:
    """`minutes`, `minutes:seconds`, `hours:minutes:seconds` or `days-hours[:minutes[:seconds]]`."""
    found = _TIME.fullmatch(text.strip())
    if not found:
        return None
    days, *clock = found.groups()
    units = (HOUR, MINUTE, 1) if days or clock[2] else (MINUTE, 1, 0)
    parts = (int(part or 0) * unit for part, unit in zip(clock, units, strict=True))
    return float(int(days or 0) * DAY + sum(parts))


def configured_backfill(policy: Policy, config: Configuration) -> Policy | None:
    if not config.settings:
        return None
    text, usual = config.settings.get("schedulerparameters", ""), Policy()
    given = {key: int(value) for key, value in re.findall(r"(\w+)=(-?\d{1,9})", text)}
    interval = given.get("bf_interval", usual.backfill_interval_seconds)
    is_off = "builtin" in config.settings.get("schedulertype", "") or interval < 0
    depth = max(0, given.get("bf_max_job_test", usual.backfill_depth))
    return policy._replace(
        backfill_interval_seconds=max(0, interval),
        backfill_depth=0 if is_off else depth,
        backfill_plans=depth,
        plans_coarsely="bf_window_linear" not in given,
        backfill_window_seconds=max(0, given.get("bf_window", DAY / MINUTE)) * MINUTE,
        backfill_resolution_seconds=max(
            0, given.get("bf_resolution", usual.backfill_resolution_seconds)
        ),
    )


def configured_priorities(
    policy: Policy, kinds: list[Kind], config: Configuration
) -> tuple[Policy, list[Kind]] | None:
    """None unless the weights were loaded, and with them the factors that they weigh."""
    if not config.settings:
        return None
    if "basic" in config.settings.get("prioritytype", ""):
        return policy, kinds
    weights: dict[str, Any] = {name: _number(config, key) for name, key in _WEIGHTS.items()}
    lacks_qos = not config.qos and len({kind.qos for kind in kinds}) > 1
    lacks_partitions = not config.partitions and len({kind.partition_name for kind in kinds}) > 1
    if (weights["weight_qos"] and lacks_qos) or (weights["weight_partition"] and lacks_partitions):
        return None
    if config.settings.get("priorityfavorsmall") in ("yes", "true", "1"):
        weights["weight_size"] *= -1
    usual, flags = Policy(), config.settings.get("priorityflags", "")
    policy = policy._replace(
        **weights,
        max_age_seconds=max(1, config.seconds("prioritymaxage", usual.max_age_seconds)),
        half_life_seconds=config.seconds("prioritydecayhalflife", usual.half_life_seconds)
        or math.inf,
        priority_period_seconds=config.seconds("prioritycalcperiod", usual.priority_period_seconds),
    )
    top_qos = _top(config.qos, "priority", re.search("no_normal_(all|qos)", flags))
    top_partition = _top(
        config.partitions, "priority_factor", re.search("no_normal_(all|part)", flags)
    )
    return policy, [
        replace(
            kind,
            qos_factor=(config.own_qos(kind).get("priority") or 0) / top_qos,
            partition_factor=(config.own_partition(kind).get("priority_factor") or 0)
            / top_partition,
        )
        for kind in kinds
    ]


def _number(config: Configuration, setting: str) -> float:
    text = config.settings.get(setting, "")
    return float(text) if text.isdecimal() else 0.0


def _top(rows: dict[str | None, dict[str, Any]], column: str, is_raw: object) -> float:
    """What Slurm divides a factor by."""
    return 1 if is_raw else max([1, *(row[column] or 0 for row in rows.values())])


def with_partition_tiers(kinds: list[Kind], config: Configuration) -> list[Kind]:
    return [
        replace(kind, partition_tier=config.own_partition(kind).get("priority_tier") or 1)
        for kind in kinds
    ]


def configured_preemption(kinds: list[Kind], config: Configuration) -> list[Kind] | None:
    """None unless the settings say who preempts whom, or that nobody does."""
    by = config.settings.get("preempttype", "none") if config.settings else "qos"
    if "none" in by or config.settings.get("preemptmode") == "off":
        return kinds
    is_by_qos = "qos" in by
    if not (config.qos if is_by_qos else config.partitions):
        return None

    def mode(kind: Kind) -> str:
        own = config.own_qos(kind) if is_by_qos else config.own_partition(kind)
        text = (own.get("preempt_mode") or "cluster").lower()
        return config.settings.get("preemptmode", "requeue") if text == "cluster" else text

    def preempts(kind: Kind, other: Kind) -> bool:
        # A suspended job keeps its GPUs, so only these two modes make room.
        if not re.search("requeue|cancel", mode(other)):
            return False
        if is_by_qos:
            return other.qos != kind.qos and other.qos in (
                config.own_qos(kind).get("preempts") or ()
            )
        return kind.partition_tier > other.partition_tier

    def handling(kind: Kind) -> Tier:
        exempt = config.own_qos(kind).get("preempt_exempt_seconds")
        return Tier(
            preempts=tuple(place for place, other in enumerate(kinds) if preempts(kind, other)),
            exempt_seconds=config.seconds("preemptexempttime", 0) if exempt is None else exempt,
            requeues="cancel" not in mode(kind),
        )

    return [replace(kind, handling=handling(kind)) for kind in kinds]


def account_shares(accounts: list[str | None], config: Configuration) -> Floats:
    return floats([config.account_shares.get(name or "", 1) for name in accounts])
