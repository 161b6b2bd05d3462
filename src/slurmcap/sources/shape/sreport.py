"""`sreport cluster utilization`: Slurm's own totals, against which slurmcap's are checked."""

import re
from collections.abc import Collection, Iterator

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources import cells
from slurmcap.sources.reading import Reading, ReadOptions
from slurmcap.sources.shape.listing import Line, numbered, read_listing
from slurmcap.sources.source import Reader, Source
from slurmcap.units import HOUR, MINUTE

COMMAND = "sreport -P cluster utilization -T cpu,gres/gpu -t seconds Start=DATE End=DATE"

_TITLE = re.compile(r'(?m)^"?Cluster Utilization (\S+) - ([^\s",;|]+)')
_UNIT = re.compile(r"(?:Usage|Time) reported in (?:\w+ )?(Seconds|Minutes|Hours)")
_UNIT_SECONDS = {"Seconds": 1, "Minutes": MINUTE, "Hours": HOUR}
# Fixed width cuts the headers, and Planned was Reserved before Slurm 21.08.
_TOTALS = {
    "allocated_seconds": ("allocated", "allocate"),
    "down_seconds": ("down",),
    "planned_down_seconds": ("plnddown", "plnddow", "planneddown"),
    "idle_seconds": ("idle",),
    "planned_seconds": ("planned", "reserved"),
    "reported_seconds": ("reported",),
}


def _is_header(keys: Collection[str]) -> bool:
    return any(key in keys for key in _TOTALS["allocated_seconds"])


def _read(source: Source, options: ReadOptions) -> Iterator[Reading]:
    """A batch for each report: files often hold one for each month."""
    reports: list[tuple[re.Match[str], list[Line]]] = []
    for line in numbered(source, source.text()):
        if title := _TITLE.match(line[1]):
            reports.append((title, []))
        elif reports:
            reports[-1][1].append(line)
    for title, lines in reports:
        yield _read_report(title, lines, options)


def _read_report(title: re.Match[str], lines: list[Line], options: ReadOptions) -> Reading:
    unit = _UNIT.search("\n".join(text for _, text in lines[:5]))
    if not unit:
        raise SlurmcapError(
            f"its totals are not in seconds, minutes or hours.\nExport again with: {COMMAND}"
        )
    listing = read_listing(lines, _is_header)
    listing.require_whole(listing.frame.columns, COMMAND)
    listing.frame = listing.frame.with_columns(start=pl.lit(title[1]), end=pl.lit(title[2]))
    listing.add_period("start", "end", options)
    seconds = _UNIT_SECONDS[unit[1]]
    totals = {name: listing.amount(_total, *keys) * seconds for name, keys in _TOTALS.items()}
    listing.reject(totals["allocated_seconds"].is_null(), "its Allocated is not a number")
    tres = listing.text("tresname") if listing.has("tresname") else pl.repeat("cpu", pl.len())
    usage = listing.frame.select(
        "from_at",
        # The title names the period's last second.
        to_at=pl.col("to_at") + pl.duration(seconds=1),
        cluster=listing.text("cluster"),
        resource=tres.str.extract(r"^(?:gres/)?(cpu|gpu)(?::|$)"),
        gpu_type=tres.str.extract(r"^gres/gpu:(.+)"),
        rounded_to_seconds=pl.lit(float(seconds)),
        **totals,
    ).drop_nulls(["resource", "to_at"])
    folded = listing.frame.height - usage.height
    return listing.reading("sreport utilization", {"sreport_records": usage}, folded)


def _total(cell: pl.Expr) -> pl.Expr:
    """`1234`, or `1234(56.78%)` under `-t hourper` and its like."""
    return cells.count(cell.str.replace(r"\([0-9.]+%\)$", "")).cast(pl.Float64)


READER = Reader(lambda source, _: _TITLE.search(source.head) is not None, _read)
