"""Puts the config's rules and the chosen period where the views can read them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, replace
from datetime import timedelta
from zoneinfo import ZoneInfo

from slurmcap.config import Config, Rule, Tier
from slurmcap.config.history import Conditions
from slurmcap.config.review import EXCLUDED_TIER
from slurmcap.warehouse import views
from slurmcap.warehouse.period import Period, Selection, choose_period, clusters, site_timezone
from slurmcap.warehouse.quarters import midnight
from slurmcap.warehouse.statements import Connection, identifier, insert, literal, run


def apply_rules(con: Connection, config: Config, selection: Selection) -> None:
    """Makes `attempts` and `coverage` ready, in the connection's own database."""
    known = clusters(con)
    timezone = site_timezone(
        con, config, selection.cluster or (known[0].cluster if known else None)
    )
    con.execute("set TimeZone = $zone", {"zone": timezone})
    run(con, "settings/tables")
    site = {"timezone": timezone, "resource": selection.only_resource(config)}
    insert(con, "site", [site])
    insert(con, "rules", list(_rule_rows(config)))
    insert(con, "rates", list(_rate_rows(config)))
    insert(con, "excluded_spans", _excluded_rows(config, ZoneInfo(timezone)))
    views.create_macros(con)
    views.create_views(con, views.needed_by(["attempts", "coverage"]))


def apply_period(con: Connection, config: Config, selection: Selection) -> Period:
    period = choose_period(con, config, selection)
    con.execute("set TimeZone = $zone", {"zone": period.timezone})
    insert(con, "period", [asdict(period)])
    run(con, "settings/period_bounds")
    insert(con, "stated_capacity", _capacity_rows(config, selection, period))
    return period


def apply_all(
    con: Connection, config: Config, selection: Selection, names: Collection[str]
) -> Period | None:
    """Rules, period and views for open-ended use, where the largest cluster will do."""
    apply_rules(con, config, selection)
    period = None
    if known := clusters(con):
        cluster = selection.cluster or known[0].cluster
        period = apply_period(con, config, replace(selection, cluster=cluster))
    make_views(con, names)
    return period


def make_views(con: Connection, names: Collection[str]) -> None:
    """With their comments, after `apply_rules`.

    DuckDB plans a view again at each mention, so views built on views take ever longer to plan.
    For a period, a view that is mentioned more than once is therefore computed now, as a table.
    """
    wanted = set(names) - views.needed_by(["attempts", "coverage"])
    is_for_period = "period" in views.needed_by(wanted)
    computed = views.mentioned_repeatedly(wanted) - views.NEVER_KEPT
    for view in views.catalog().values():
        if is_for_period and view.name in computed:
            views.create_views(con, [view.name], as_tables=True)
            con.execute(f"comment on table {identifier(view.name)} is {literal(view.comment)}")
        elif view.name in wanted:
            views.create_views(con, [view.name])
    views.add_comments(con)


def _rule_rows(config: Config) -> Iterator[dict[str, object]]:
    # As filler, an excluded account is no load and drives no purchase, yet its hours still add up.
    excluded = [
        Tier(name=EXCLUDED_TIER, account=each.account, filler=True)
        for each in config.review.exclude
        if each.account
    ]
    kinds: dict[str, Sequence[Conditions]] = {
        "tier": (*excluded, *config.tiers),
        "job_class": config.classes,
        "pool": config.pools,
        "group": [Rule(name=each.name, account=each.accounts) for each in config.groups],
        "rate": [each.where_it_charges() for each in config.rates],
    }
    for kind, rules in kinds.items():
        for position, rule in enumerate(rules, start=1):
            yield {"kind": kind, "position": position, **_conditions(rule), **_promise(rule)}
    for position, condo in enumerate(config.condos, start=1):
        rule = Rule(name=condo.name, partition=condo.partition, account=condo.accounts)
        kind = "not_condo" if condo.shared else "condo"
        yield {"kind": kind, "position": position, **_conditions(rule)}


def _rate_rows(config: Config) -> Iterator[dict[str, object]]:
    for position, rate in enumerate(config.rates, start=1):
        yield {"position": position, "since": rate.since, **rate.prices}


def _excluded_rows(config: Config, zone: ZoneInfo) -> list[dict[str, object]]:
    return [
        {"from_at": midnight(first, zone), "to_at": midnight(last + timedelta(days=1), zone)}
        for each in config.review.exclude
        if (first := each.first_day) and (last := each.last_day)
    ]


def _conditions(rule: Conditions) -> dict[str, object]:
    return {
        "label": rule.name if isinstance(rule, Rule) else "rate",
        "qos_patterns": list(rule.qos),
        "partition_patterns": list(rule.partition),
        "account_patterns": list(rule.account),
        "user_patterns": list(rule.user),
        "name_patterns": list(rule.job_name),
        "gpu_type_patterns": list(rule.gpu_type),
        "min_gpus": rule.min_gpus,
        "max_gpus": rule.max_gpus,
        "min_nodes": rule.min_nodes,
    }


def _promise(rule: Conditions) -> dict[str, object]:
    if not isinstance(rule, Tier):
        return {}
    return {
        "target_percentile": rule.target and rule.target.percentile,
        "target_seconds": rule.target and rule.target.seconds,
        "is_filler": rule.filler,
        "is_interactive": rule.interactive,
    }


def _capacity_rows(config: Config, selection: Selection, period: Period) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = [
        {"pool": pool, "capacity": amount, "capacity_source": "option"}
        for pool, amount in selection.capacity.items()
    ]
    for entry in config.capacity:
        since = entry.since and midnight(entry.since, ZoneInfo(period.timezone))
        rows += [
            {"resource": resource, "pool": entry.pool, "from_at": since, "capacity": amount}
            | {"capacity_source": "config"}
            for resource, amount in (("gpu", entry.gpus), ("cpu", entry.cpus))
            if amount is not None
        ]
    return rows
