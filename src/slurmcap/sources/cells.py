"""Polars expressions that read Slurm's cells. Each takes text, and gives null where it cannot."""

import polars as pl

from slurmcap.sources.reading import INSTANT

STATES = (
    "PENDING",
    "RUNNING",
    "SUSPENDED",
    "COMPLETED",
    "CANCELLED",
    "FAILED",
    "TIMEOUT",
    "NODE_FAIL",
    "PREEMPTED",
    "BOOT_FAIL",
    "DEADLINE",
    "OUT_OF_MEMORY",
    "REQUEUED",
    "RESIZING",
    "REVOKED",
)
_STATE_SPELLINGS = {
    # Fixed-width output cuts a state and ends it with a plus.
    **{f"{state[:width]}+": state for state in STATES for width in range(4, len(state) + 1)},
    **dict(zip("PD R S CD CA F TO NF PR BF DL OOM RQ RS RV".split(), STATES, strict=True)),  # noqa: SIM905
    "CANCELED": "CANCELLED",
    "COMPLETE": "COMPLETED",
}

_NUMBER = r"[0-9]+(?:\.[0-9]+)?"
_POWERS = {"K": 2.0**10, "M": 2.0**20, "G": 2.0**30, "T": 2.0**40, "P": 2.0**50}
# 1980 to 2100. Outside it lie Slurm's markers for "never": 0, 2^32 - 2 and 2^32 - 1.
FIRST_EPOCH, LAST_EPOCH = 315_532_800, 4_102_444_800


def text(cell: pl.Expr, *blanks: str) -> pl.Expr:
    """The cell, or null if it is empty or one of `blanks`."""
    return pl.when(~cell.is_in(["", *blanks]) if blanks else cell != "").then(cell)


def count(cell: pl.Expr) -> pl.Expr:
    """A whole number, which Slurm may have scaled: `1.50K` is 1,536."""
    return _scaled(cell, 1).round().cast(pl.Int64, strict=False)


def size_mib(cell: pl.Expr, bare_unit_bytes: float = 2**20) -> pl.Expr:
    """`64G` or `1.50T`. A bare number is MiB in a request or an allocation, and bytes in usage."""
    return _scaled(cell, bare_unit_bytes) / 2**20


def _scaled(cell: pl.Expr, bare: float) -> pl.Expr:
    # Here and below, a test and a split are several times quicker than a pattern with groups.
    is_valid = cell.str.contains(rf"^{_NUMBER} ?(?i-u:[KMGTP](?:i?B)?)?$")
    number = cell.str.strip_chars_end("KMGTPIBkmgtpib ").cast(pl.Float64, strict=False)
    suffix = cell.str.strip_chars_start("0123456789. ").str.head(1).str.to_uppercase()
    scale = suffix.replace_strict(_POWERS, default=bare, return_dtype=pl.Float64)
    return pl.when(is_valid).then(number * scale)


def duration_seconds(cell: pl.Expr) -> pl.Expr:
    """`[D-]HH:MM:SS` or `MM:SS[.mmm]`. Words such as UNLIMITED give null."""
    is_valid = cell.str.contains(rf"^(?:(?:[0-9]+-)?[0-9]+:)?[0-9]+:{_NUMBER}$")
    parts = cell.str.replace("-", ":", literal=True).str.split(":")
    numbers = parts.cast(pl.List(pl.Float64), strict=False)
    seconds = pl.sum_horizontal(
        numbers.list.get(-place, null_on_oob=True) * unit
        for place, unit in enumerate((1, 60, 3600, 86_400), start=1)
    )
    return pl.when(is_valid).then(seconds)


def state(cell: pl.Expr) -> pl.Expr:
    """Slurm's full spelling, without `by UID`. A word that Slurm does not use is kept."""
    word = cell.str.normalize("NFKC").str.strip_chars(" \t.").str.to_uppercase()
    word = word.str.replace(r" (BY\b.*|B?\+)$", "")
    return text(word.str.replace_all("[ -]", "_").replace(_STATE_SPELLINGS))


def own_raw_id(job_id: pl.Expr) -> pl.Expr:
    """A plain number is its own raw id. An array task or a component has another."""
    return job_id.cast(pl.UInt64, strict=False).cast(pl.Int64, strict=False)


def from_epoch(seconds: pl.Expr) -> pl.Expr:
    """The instant for a number of seconds since 1970."""
    micros = pl.when(seconds.is_between(FIRST_EPOCH, LAST_EPOCH)).then(seconds) * 1_000_000
    return micros.round().cast(pl.Int64).cast(INSTANT)


def localise(wall: pl.Expr, zone: str) -> pl.Expr:
    """The instant for a wall-clock time: the first of two, and null if the clocks skipped it."""
    local = wall.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    return local.dt.convert_time_zone("UTC")


def instant(cell: pl.Expr, zone: str) -> pl.Expr:
    """An epoch, or an ISO time with or without an offset. `Unknown` and `None` give null."""
    wall = cell.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False)
    offset = cell.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", strict=False)
    epoch = from_epoch(cell.cast(pl.Int64, strict=False))
    return pl.coalesce(localise(wall, zone), offset.cast(INSTANT), epoch)


def tres(cell: pl.Expr, key: str) -> pl.Expr:
    """The text of one entry in a list such as `cpu=8,gres/gpu=2,mem=64G`."""
    rest = ("," + cell).str.splitn(f",{key}=", 2).struct[1]
    return rest.str.splitn(",", 2).struct[0]
