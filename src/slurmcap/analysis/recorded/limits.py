"""Limits as named rules, which can be applied to any period's attempts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.tables import read_table, row_kinds, whole
from slurmcap.cluster.arrays import Ints, ints, offsets
from slurmcap.cluster.limits import DISTINCT_NODES, HELD, Limits, limits_from_charges
from slurmcap.units import counted
from slurmcap.warehouse.history import History

Measure = Literal["gpus", "cpus", "memory_mib", "nodes", "jobs"]
Member = Literal["user_name", "account"]
_MEMBERS: dict[str, Member] = {"user": "user_name", "account": "account"}
MATCHED_COLUMNS = ("qos", "account", "user_name", "partition_name", "gpu_type")
_NOUNS: dict[Measure, tuple[str, str | None]] = {
    "gpus": ("GPU", None),
    "cpus": ("CPU", None),
    "memory_mib": ("MiB of memory", "MiB of memory"),
    "nodes": ("node", None),
    "jobs": ("running job", None),
}


@dataclass(frozen=True)
class LimitRule:
    """A cap on what the attempts that meet every condition given may hold at once."""

    cap: int
    measure: Measure
    each: Member | None = None  # each of these has the cap to itself
    qos: str | None = None
    accounts: tuple[str, ...] = ()  # an account, then those below it
    user_name: str | None = None
    partition_names: tuple[str, ...] = ()
    gpu_type: str | None = None
    since: float = -math.inf
    until: float = math.inf
    is_inferred: bool = False

    @property
    def name(self) -> str:
        """`16 GPUs for each user in QOS deadline`."""
        who = [
            self.each and f"each {self.each.removesuffix('_name')}",
            self.user_name and f"user {self.user_name}",
            self.accounts and f"account {self.accounts[0]}",
            self.qos and f"QOS {self.qos}",
            self.partition_names and f"partition {' or '.join(self.partition_names)}",
        ]
        amount = counted(self.cap, *_NOUNS[self.measure])
        kind = f" of type {self.gpu_type}" if self.gpu_type else ""
        return f"{amount}{kind} for {' in '.join(part for part in who if part) or 'all jobs'}"

    def applies(self) -> pl.Expr:
        values = {
            "qos": self.qos and [self.qos],
            "account": self.accounts,
            "user_name": self.user_name and [self.user_name],
            "partition_name": self.partition_names,
            "gpu_type": self.gpu_type and [self.gpu_type],
        }
        conditions = [pl.col(name).is_in(list(own)) for name, own in values.items() if own]
        if self.each:
            conditions.append(pl.col(self.each).is_not_null())
        return pl.all_horizontal(pl.repeat(True, pl.len()), *conditions).fill_null(False)


def stated_rules(history: History) -> list[LimitRule]:
    """What sacctmgr listed, whenever it held."""
    rules = {
        _stated_rule(row, measure)
        for row in read_table(history, "limits").iter_rows(named=True)
        for measure in _NOUNS
        if row[f"max_{measure}"] is not None
    }
    return sorted(rules, key=lambda rule: (rule.name, rule.since))


def _stated_rule(row: dict[str, Any], measure: Measure) -> LimitRule:
    each = _MEMBERS.get(row["scope"])
    accounts = (row["accounts"] or ()) if row["account"] else ()
    return LimitRule(
        cap=round(row[f"max_{measure}"]),
        measure=measure,
        each=each if each and not row[each] else None,
        qos=row["qos"],
        accounts=tuple(sorted(accounts, key=lambda name: name != row["account"])),
        user_name=row["user_name"],
        partition_names=tuple(row["partition_names"] or ()),
        gpu_type=row["gpu_type"],
        since=row["valid_from_at"] or -math.inf,
        until=row["valid_to_at"] or math.inf,
    )


def apply_rules(rules: Sequence[LimitRule], attempts: pl.DataFrame) -> tuple[Limits, Ints]:
    """The limits on these attempts, job j being row j, and the rule that each limit came from.

    The frame needs MATCHED_COLUMNS and the measures, as `Recorded.attempts` has them. Amounts come
    from it, so a cap on nodes or CPUs also holds where a flat pool's requests show neither.
    """
    # A site can have thousands of rules, so they are matched with kinds of job, not with each job.
    kinds, kind = row_kinds(attempts.select(MATCHED_COLUMNS))
    of_kind = np.split(np.argsort(kind), offsets(np.bincount(kind))[1:-1])
    held = {measure: amounts_of(attempts, measure) for measure in {rule.measure for rule in rules}}
    jobs, limits, charges = [ints([])], [ints([])], [ints([])]
    rule_of: list[int] = []
    for number, rule in enumerate(rules):
        members: dict[str | None, int] = {}
        for own in kinds.with_row_index().filter(rule.applies()).iter_rows(named=True):
            member = members.setdefault(own[rule.each] if rule.each else None, len(members))
            jobs.append(of_kind[own["index"]])
            limits.append(ints(len(rule_of) + member, len(jobs[-1])))
            charges.append(held[rule.measure][jobs[-1]])
        rule_of += [number] * len(members)
    job, limit, charge = map(np.concatenate, (jobs, limits, charges))
    own_rules = [rules[number] for number in rule_of]
    made = limits_from_charges(
        attempts.height,
        job,
        limit,
        charge,
        cap=[rule.cap for rule in own_rules],
        since=[rule.since for rule in own_rules],
        until=[rule.until for rule in own_rules],
        kind=[DISTINCT_NODES if rule.measure == "nodes" else HELD for rule in own_rules],
    )
    return made, ints(rule_of)


def amounts_of(attempts: pl.DataFrame, measure: Measure) -> Ints:
    """What each attempt counts for."""
    if measure == "jobs":
        return ints(1, attempts.height)
    if measure == "nodes":
        return ints(attempts["nodes"].fill_null(1).to_numpy())
    return whole(attempts[measure])
