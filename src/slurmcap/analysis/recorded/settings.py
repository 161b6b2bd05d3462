"""Reads what was loaded of Slurm's settings."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from slurmcap.analysis.recorded.tables import read_table
from slurmcap.cluster.settings import CONF, Owner, Setting, SlurmSettings
from slurmcap.cluster.settings.fields import ACCOUNTING, DEFAULTS, LIMITS
from slurmcap.cluster.settings.not_modelled import HARMLESS_AT, SCHEDULER_PARAMETERS
from slurmcap.cluster.settings.rows import Key, Place, Value
from slurmcap.cluster.settings.text import parse_conf, parse_entries, parse_number, parse_seconds
from slurmcap.warehouse.history import History

_OWNER = {"qos": "qos", "partition_name": "partition", "account": "account", "user_name": "user"}
# For each place: its view, the columns that name an owner, and Slurm's names for the others.
_LISTINGS: dict[Place, tuple[str, tuple[str, ...], dict[str, str]]] = {
    "partition": (
        "partitions",
        ("partition_name",),
        {
            "priority_tier": "PriorityTier",
            "priority_factor": "PriorityJobFactor",
            "preempt_mode": "PreemptMode",
            "grace_seconds": "GraceTime",
            "time_limit_seconds": "MaxTime",
            "qos": "QOS",
            "allowed_accounts": "AllowAccounts",
            "denied_accounts": "DenyAccounts",
            "allowed_qos": "AllowQos",
            "denied_qos": "DenyQos",
        },
    ),
    "qos": (
        "qos",
        ("qos",),
        {
            "priority": "Priority",
            "preempts": "Preempt",
            "preempt_mode": "PreemptMode",
            "preempt_exempt_seconds": "PreemptExemptTime",
            "grace_seconds": "GraceTime",
            "usage_factor": "UsageFactor",
            "flags": "Flags",
        },
    ),
    "association": (
        "associations",
        ("account", "user_name", "partition_name"),
        {"parent_account": "Parent", "shares": "Fairshare", "priority": "Priority"},
    ),
}
# Each owner has a row for this, even at its default, which shows that the owner exists.
_ALWAYS = {"partition": "PriorityTier", "qos": "Priority", "association": "Fairshare"}


def read_settings(history: History) -> SlurmSettings:
    """Every value that they have had. But for limits, the first also stands for earlier time."""
    rows = [*_conf(history), *(row for place in _LISTINGS for row in _listed(history, place))]
    return SlurmSettings((*_joined(rows), *_limits(history)))


def _conf(history: History) -> Iterator[Setting]:
    snapshots = (
        read_table(history, "slurm_settings")
        .group_by("valid_from_at", "valid_to_at")
        .agg("setting", "value")
    )
    for row in snapshots.sort("valid_from_at").iter_rows(named=True):
        texts = {name: text or "" for name, text in zip(row["setting"], row["value"], strict=True)}
        # Of these settings, only this one names anything, and it is printed in sacctmgr's lines.
        if history.hidden and (cluster := texts.get("clustername")):
            texts["clustername"] = history.hidden.aliases.in_label(cluster)
        for (name, tres), value in _conf_values(texts).items():
            yield Setting(CONF, name, value, tres, "loaded", *_span(row))


def _conf_values(texts: Mapping[str, str]) -> dict[tuple[str, str], Value]:
    """What slurm.conf leaves out is at its default, so that counts as loaded too."""
    parameters = parse_entries(texts.get("schedulerparameters", ""))
    texts = {**texts, **parameters}
    values: dict[tuple[str, str], Value] = {}
    for name, default in DEFAULTS["conf"].items():
        value = parse_conf(name, texts[name.lower()]) if name.lower() in texts else None
        if value is not None or name not in ACCOUNTING:
            values[name, ""] = default if value is None else value
    for tres, text in parse_entries(texts.get("priorityweighttres", "")).items():
        values["PriorityWeightTRES", tres] = parse_number(text) or 0
    for name in (*HARMLESS_AT["conf"], "SelectTypeParameters"):
        if text := texts.get(name.lower(), ""):
            values[name, ""] = text
    for name in SCHEDULER_PARAMETERS:
        if name in parameters:
            values[name, ""] = parameters[name]
    return values


def _listed(history: History, place: Place) -> Iterator[Setting]:
    view, owners, names = _LISTINGS[place]
    # Years of nightly listings repeat themselves, so only those that differ leave the frame.
    run = pl.struct(*names, "other_settings").rle_id().over(owners)
    runs = (
        read_table(history, view)
        .sort("valid_from_at", *owners)
        .group_by(*owners, run.alias("run"), maintain_order=True)
        .agg(
            pl.col(*names, "other_settings", "valid_from_at").first(), pl.col("valid_to_at").last()
        )
    )
    for row in runs.iter_rows(named=True):
        values = {_ALWAYS[place]: DEFAULTS[place][_ALWAYS[place]]}
        values |= {name: _plain(row[own]) for own, name in names.items() if row[own] is not None}
        values |= dict(_entry(entry) for entry in row["other_settings"] or ())
        if "MaxWall" in values:
            values["MaxWall"] = parse_seconds(str(values["MaxWall"])) or math.inf
        owner = Owner(place, **{_OWNER[column]: row[column] for column in owners})
        for name, value in values.items():
            # An entry of a list of TRES is like `GrpTRES=license/ansys`.
            name, _, tres = name.partition("=")
            yield Setting(owner, name, value, tres, "loaded", *_span(row))


def _entry(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    return (name, value) if name not in LIMITS else (text.rpartition("=")[0], value.split("=")[-1])


def _plain(value: Any) -> Any:
    """Slurm's words, and the names of accounts and QOS, are the same in any case."""
    if isinstance(value, list):
        return tuple(sorted(map(_plain, value)))
    return value.lower() if isinstance(value, str) else value


def _span(row: Mapping[str, Any]) -> tuple[float, float]:
    return row["valid_from_at"] or -math.inf, row["valid_to_at"] or math.inf


def _joined(rows: list[Setting]) -> list[Setting]:
    """One row for as long as a value stayed the same. They come in order of time."""
    first_seen: dict[Owner, float] = {}
    joined: list[Setting] = []
    latest: dict[Key, int] = {}
    for row in rows:
        last = joined[latest[row.key]] if row.key in latest else None
        if last and (last.value, last.until) == (row.value, row.since):
            joined[latest[row.key]] = replace(last, until=row.until)
        else:
            is_first = first_seen.setdefault(row.owner, row.since) == row.since
            latest[row.key] = len(joined)
            joined.append(replace(row, since=-math.inf) if is_first else row)
    return joined


def _limits(history: History) -> Iterator[Setting]:
    rows = read_table(history, "listed_limits").sort(*_OWNER, "setting", "tres", "valid_from_at")
    for row in rows.iter_rows(named=True):
        names = {name: row[column] for column, name in _OWNER.items()}
        owner = Owner("qos" if row["qos"] else "association", **names)
        yield Setting(owner, row["setting"], row["cap"], row["tres"] or "", "loaded", *_span(row))
