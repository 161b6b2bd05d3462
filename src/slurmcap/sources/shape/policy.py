"""`sacctmgr show qos` and `show assoc`: priorities, shares and the caps on what may run at once."""

from collections.abc import Collection

import polars as pl

from slurmcap.sources import cells
from slurmcap.sources.reading import Reading, ReadOptions
from slurmcap.sources.shape.listing import Listing, listing_reader
from slurmcap.sources.shape.other_settings import other_settings
from slurmcap.sources.shape.tres import by_gpu_type

QOS_COMMAND = "sacctmgr -P show qos"
ASSOCIATIONS_COMMAND = (
    "sacctmgr -P show assoc format=Cluster,Account,ParentName,User,Partition,Share,Priority,"
    "GrpJobs,GrpTRES,MaxJobs,QOS,DefaultQOS,GrpTRESRunMins,GrpTRESMins,GrpWall,GrpSubmit,"
    "MaxSubmit,MaxWall,MaxTRES"
)

_RUN_MINUTES = "grptresrunmins"
# The keys of each scope's caps, with {} for TRES, Jobs, CPUs or Nodes.
_QOS_CAPS = {"qos": "grp{}", "user": "max{}pu", "account": "max{}pa"}
_QOS_KEYS = {"preempt", "usagefactor", "gracetime", _RUN_MINUTES} | {
    key.format(what) for key in _QOS_CAPS.values() for what in ("tres", "jobs")
}
_ASSOCIATION_KEYS = {
    *("share", "parname", "parentname", "defqos"),
    *("grptres", "grpjobs", "maxjobs", _RUN_MINUTES),
}
_JOB_KEYS = {"jobid", "jobidraw", "submit", "submittime"}
_TRES_LIST = r"^(?:[\w/:.+-]+=\d+(?:\.\d+)?[KMGTP]?(?:,|$))+$"


def _is_qos_header(keys: Collection[str]) -> bool:
    found = set(keys)
    is_of_qos = bool(found & _QOS_KEYS) or found - {"id"} == {"name", "priority"}
    return "name" in found and is_of_qos and not found & _JOB_KEYS


def _is_association_header(keys: Collection[str]) -> bool:
    found = set(keys)
    return (
        {"account", "user"} <= found and bool(found & _ASSOCIATION_KEYS) and not found & _JOB_KEYS
    )


def _read_qos(listing: Listing, _: ReadOptions) -> Reading:
    listing.require_whole({"name", "preemptmode", *_QOS_KEYS}, QOS_COMMAND)
    name = listing.text("name")
    listing.reject(name.is_null(), "it has no Name")
    priority = listing.amount(cells.count, "priority")
    qos = listing.frame.select(
        qos=name,
        priority=priority,
        preempts=listing.names("preempt"),
        preempt_mode=listing.text("preemptmode").str.to_uppercase(),
        preempt_exempt_seconds=listing.parsed(cells.duration_seconds, "preemptexempttime"),
        grace_seconds=listing.parsed(cells.duration_seconds, "gracetime"),
        usage_factor=listing.parsed(_decimal, "usagefactor"),
        flags=listing.names("flags").list.eval(pl.element().str.to_uppercase()),
        other_settings=other_settings(listing, "qos"),
    )
    caps = [_caps(listing, key, scope=pl.lit(scope), qos=name) for scope, key in _QOS_CAPS.items()]
    minutes = _run_minutes(listing, scope=pl.lit("qos"), qos=name)
    limits = pl.concat([*caps, minutes], how="diagonal")
    return listing.reading("sacctmgr QOS", {"qos_records": qos, "limit_records": limits})


def _read_associations(listing: Listing, _: ReadOptions) -> Reading:
    listing.require_whole(
        {"cluster", "account", "user", "partition", *_ASSOCIATION_KEYS}, ASSOCIATIONS_COMMAND
    )
    account, user = listing.text("account"), listing.text("user")
    listing.reject(account.is_null(), "it has no Account")
    who = {
        "cluster": listing.text("cluster"),
        "account": account,
        "user_name": user,
        "partition_name": listing.text("partition"),
    }
    shares = listing.amount(cells.count, "share", blank="parent")
    priority = listing.amount(cells.count, "priority")
    associations = listing.frame.select(
        **who,
        parent_account=pl.when(user.is_null()).then(listing.text("parname", "parentname")),
        shares=shares,
        priority=priority,
        allowed_qos=listing.names() if "qos" in listing.cut else listing.names("qos"),
        default_qos=listing.text("defqos"),
        other_settings=other_settings(listing, "association"),
    )
    who["scope"] = pl.when(user.is_null()).then(pl.lit("account")).otherwise(pl.lit("user"))
    limits = pl.concat(
        [_caps(listing, "grp{}", **who), _run_minutes(listing, **who)], how="diagonal"
    )
    if not listing.has("parname", "parentname"):
        _warn_of_hidden_children(listing, associations, limits)
    max_jobs = listing.amount(cells.count, "maxjobs")
    own_jobs = listing.frame.select(**who, max_jobs=max_jobs, limit_name=pl.lit("MaxJobs"))
    limits = pl.concat([limits, own_jobs.drop_nulls("max_jobs")], how="diagonal")
    tables = {"association_records": associations, "limit_records": limits}
    return listing.reading("sacctmgr associations", tables)


def _run_minutes(listing: Listing, **who: pl.Expr) -> pl.DataFrame:
    return _caps(listing, "grp{}runmins", **who).with_columns(limit_name=pl.lit("GrpTRESRunMins"))


def _caps(listing: Listing, key: str, **who: pl.Expr) -> pl.DataFrame:
    """A row for each row that caps anything, and one more for each type of GPU that it caps."""
    tres = listing.parsed(_tres_list, key.format("tres"))

    def amount(name: str, alias: str) -> pl.Expr:
        return cells.count(pl.coalesce(cells.tres(tres, name), listing.text(key.format(alias))))

    jobs = listing.amount(cells.count, key.format("jobs"))
    caps = listing.frame.select(
        **who,
        tres=tres,
        max_gpus=cells.count(cells.tres(tres, "gres/gpu")),
        max_cpus=amount("cpu", "cpus"),
        max_memory_mib=cells.size_mib(cells.tres(tres, "mem")),
        max_nodes=amount("node", "nodes"),
        max_billing=cells.count(cells.tres(tres, "billing")),
        max_jobs=jobs,
    )
    untyped = caps.filter(pl.any_horizontal(pl.col("^max_.*$").is_not_null())).drop("tres")
    typed = by_gpu_type(caps, pl.col("tres")).select(*who, "gpu_type", max_gpus="typed_gpus")
    return pl.concat([untyped, typed], how="diagonal")


def _warn_of_hidden_children(
    listing: Listing, associations: pl.DataFrame, limits: pl.DataFrame
) -> None:
    with_users = associations.drop_nulls("user_name")
    if hidden := limits.join(with_users, on="account", how="anti").height:
        listing.warnings[
            "Without ParentName, a cap on a parent account cannot be applied to the accounts "
            f"below it. Export with: {ASSOCIATIONS_COMMAND}"
        ] += hidden


def _tres_list(cell: pl.Expr) -> pl.Expr:
    return pl.when(cell.str.contains(_TRES_LIST)).then(cell)


def _decimal(cell: pl.Expr) -> pl.Expr:
    return cell.str.replace(",", ".").cast(pl.Float64, strict=False)


QOS_READER = listing_reader(_is_qos_header, _read_qos)
ASSOCIATION_READER = listing_reader(_is_association_header, _read_associations)
