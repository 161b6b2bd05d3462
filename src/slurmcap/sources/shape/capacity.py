"""A `date,gpus` CSV: what the cluster had from each date until the next."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from slurmcap.sources.batches import MAX_COUNT
from slurmcap.sources.numbers import with_decimal_points
from slurmcap.sources.reading import CAPACITY_RECORDS, Reading, ReadOptions, conform
from slurmcap.sources.shape.tres import with_gpu_fraction
from slurmcap.sources.source import Reader, Source
from slurmcap.sources.table import find_header, read_whole_table
from slurmcap.sources.times import SPREADSHEET_DAYS, SPREADSHEET_DAYS_AT_1970, Clock

_SPELLINGS = {
    "date": ("date", "since", "from", "day"),
    "gpu": ("gpus", "gpu_count", "total_gpus", "num_gpus"),
    "cpu": ("cpus", "cpu_count", "total_cpus", "num_cpus", "cores"),
    "gpu_type": ("gpu_type", "pool", "type"),
    "cluster": ("cluster",),
}
# A table of jobs or of usage can have a date and GPUs too.
_OF_USE = re.compile(
    r"job|user|account|submit|start|^end|run|duration|elapsed|wait|state|used|util|hours|^id$"
)


def _is_header(names: Sequence[str]) -> bool:
    has = {ours for ours, spellings in _SPELLINGS.items() if set(spellings) & set(names)}
    return "date" in has and bool(has & {"gpu", "cpu"}) and not any(map(_OF_USE.search, names))


def _read(source: Source, options: ReadOptions) -> Iterator[Reading]:
    header = find_header(source, _is_header)
    assert header
    table = read_whole_table(source, header)
    nothing = pl.lit(None, pl.String)
    rows = table.frame.select(
        "line",
        "text",
        **{
            ours: next((pl.col(name) for name in spellings if name in header.names), nothing)
            for ours, spellings in _SPELLINGS.items()
        },
    )
    warnings: Counter[str] = Counter()
    clock = Clock(options)
    rows = rows.with_columns(
        from_at=clock.read({"date": _dates(rows["date"])}, warnings)["date"],
        gpus=_amounts(rows["gpu"], header.delimiter),
        cpus=_amounts(rows["cpu"], header.delimiter),
    ).with_columns(problem=_problem())
    is_bad = pl.col("problem").is_not_null()
    yield Reading(
        format="capacity CSV",
        origin="cluster",
        tables={"capacity_records": with_gpu_fraction(_capacity(rows.filter(~is_bad)))},
        rows=table.count,
        rejected=table.rejected_with(rows.filter(is_bad), pl.col("problem")),
        warnings=warnings,
        timezone=clock.zone_used,
    )


def _dates(column: pl.Series) -> pl.Series:
    """A spreadsheet may save a date as its count of days."""
    days = pl.first().cast(pl.Int32, strict=False)
    date = pl.when(days.is_between(*SPREADSHEET_DAYS)).then(days - SPREADSHEET_DAYS_AT_1970)
    return (
        column.to_frame().select(date.cast(pl.Date).cast(pl.String)).to_series().fill_null(column)
    )


def _amounts(column: pl.Series, delimiter: str) -> pl.Expr:
    """Slurm counts whole devices, so `1.024` is not taken for about one."""
    amount = pl.lit(with_decimal_points(column, delimiter)).cast(pl.Float64, strict=False)
    return pl.when(amount.is_between(0, MAX_COUNT) & (amount == amount.round())).then(amount)


def _problem() -> pl.Expr:
    gpus, cpus = pl.col("gpus"), pl.col("cpus")
    is_unreadable = (gpus.is_null() & pl.col("gpu").is_not_null()) | (
        cpus.is_null() & pl.col("cpu").is_not_null()
    )
    amounts = pl.max_horizontal(each.drop_nulls().n_unique() for each in (gpus, cpus))
    return (
        pl.when(pl.col("from_at").is_null())
        .then(pl.lit("no readable date"))
        .when(is_unreadable | pl.coalesce(gpus, cpus).is_null())
        .then(pl.lit("no whole number of GPUs or CPUs, written without thousands separators"))
        .when(amounts.over("cluster", "gpu_type", "from_at") > 1)
        .then(pl.lit("another row gives a different number for the same date"))
    )


def _capacity(rows: pl.DataFrame) -> pl.DataFrame:
    gpus, cpus = (
        rows.select("cluster", "gpu_type", "from_at", resource=pl.lit(name), capacity=f"{name}s")
        .drop_nulls("capacity")
        .unique()
        for name in ("gpu", "cpu")
    )
    steps = pl.concat(
        [gpus, _totals(gpus), _totals(cpus), cpus.filter(pl.col("gpu_type").is_null())]
    )
    series = ("cluster", "resource", "gpu_type")
    steps = steps.sort(*series, "from_at")
    return conform(
        steps.with_columns(to_at=pl.col("from_at").shift(-1).over(series)), CAPACITY_RECORDS
    )


def _totals(steps: pl.DataFrame) -> pl.DataFrame:
    """The sum over the types at each change, for each cluster whose total is not given."""
    capacity = pl.col("capacity")
    return (
        steps.filter(pl.col("gpu_type").is_not_null().all().over("cluster"))
        .sort("from_at")
        .with_columns(change=capacity - capacity.shift(fill_value=0).over("cluster", "gpu_type"))
        .with_columns(capacity=pl.col("change").cum_sum().over("cluster"))
        .unique(["cluster", "from_at"], keep="last")
        .with_columns(gpu_type=pl.lit(None, pl.String))
        .select(steps.columns)
    )


READER = Reader(lambda source, _: find_header(source, _is_header) is not None, _read)
