"""Checks that each tier, class, pool, group, rate and exclusion in the config matches some job."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import cache, partial
from zoneinfo import ZoneInfo

from slurmcap.config import Config, Rule
from slurmcap.config.condos import Condo
from slurmcap.config.review import Exclusion
from slurmcap.config.usage import Group, Rate
from slurmcap.quality.results import Check
from slurmcap.warehouse.history import History
from slurmcap.warehouse.names import names_of_jobs, unmatched
from slurmcap.warehouse.quarters import midnight
from slurmcap.warehouse.statements import run

CHECK = "Every tier, class, pool, group, rate and exclusion in the config matches a job"
WAY_OUT = "Correct or remove those entries. Of several rules, the first that matches wins."
CONDITIONS = ("qos", "partition", "account", "user", "job_name", "gpu_type", "accounts")

Entry = Rule | Group | Condo | Rate | Exclusion
Tables = dict[str, tuple[Entry, ...]]


def check_rules(history: History) -> Check:
    tables = _tables(history.config)
    faults = _all_faults(history, tables)
    if not faults:
        return Check("config", CHECK, "passed" if any(tables.values()) else "not_checked", False)
    return Check(
        "config",
        CHECK,
        "failed",
        is_blocking=False,
        problem=_problem(faults),
        failures=len(faults),
        doubt="the figures by tier, class, pool and department, the charges, and whatever was "
        "meant to be excluded",
        way_out=WAY_OUT,
    )


def rule_warnings(history: History, *names: str) -> list[str]:
    """For a result that has no list of checks, about the tables of the config that it rests on."""
    tables = _tables(history.config)
    faults = _all_faults(history, {name: tables[name] for name in names})
    return [f"{_problem(faults)}. {WAY_OUT}"] if faults else []


def _tables(config: Config) -> Tables:
    return {
        "tiers": config.tiers,
        "classes": config.classes,
        "pools": config.pools,
        "groups": config.groups,
        "condos": config.condos,
        "rates": config.rates,
        "review.exclude": config.review.exclude,
    }


def _problem(faults: list[str]) -> str:
    return f"Some of the config matches no job. {'. '.join(faults)}"


def _all_faults(history: History, tables: Tables) -> list[str]:
    """Against the whole history: a tier that had no work this quarter is no mistake."""
    names = cache(partial(names_of_jobs, history.con))
    return [
        fault
        for table, entries in tables.items()
        for place, entry in enumerate(entries, start=1)
        for fault in _faults(history, names, table, place, entry)
    ]


def _faults(
    history: History,
    names: Callable[[str], list[str]],
    table: str,
    place: int,
    entry: Entry,
) -> Iterator[str]:
    # A misspelt name gives a person away as well as the real one does.
    hides_names = history.config.review.anonymize
    label = f"number {place}"
    if isinstance(entry, Rule | Group | Condo) and not hides_names:
        label = repr(entry.name)
    elif isinstance(entry, Rate):  # They are no longer in the order of the file.
        label = "one entry"
    where = f"In [[{table}]], {label}"
    missing = [
        (condition, each)
        for condition in CONDITIONS
        if (patterns := getattr(entry, condition, ()))
        for each in unmatched(patterns, names(condition))
    ]
    for condition, each in missing:
        if hides_names:
            yield f"{where} has a value of {condition} that no job has"
        else:
            yield f"{where} has the {condition} {each.pattern!r}, and {each.hint}"
    if isinstance(entry, Rule):
        [(has_jobs,)] = run(history.con, "settings/rule_has_jobs", kind=table, label=entry.name)
        if not has_jobs and not missing:
            yield f"{where} gets no job: none meets all of it, or an earlier rule takes them"
    elif isinstance(entry, Exclusion) and entry.first_day and entry.last_day:
        # Covered days with no jobs will do, as an outage is a usual thing to exclude.
        zone = ZoneInfo(history.period.timezone)
        from_at = midnight(entry.first_day, zone)
        to_at = midnight(entry.last_day + timedelta(days=1), zone)
        if not run(history.con, "settings/is_covered", from_at=from_at, to_at=to_at)[0][0]:
            yield f"{where} has {entry.first_day} to {entry.last_day}, which no loaded file covers"
