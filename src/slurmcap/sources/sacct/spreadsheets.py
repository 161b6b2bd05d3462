"""Undoes what a spreadsheet does to sacct's cells, where the other cells show what they were."""

from collections import Counter

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources.batches import seconds_between
from slurmcap.sources.cells import duration_seconds
from slurmcap.sources.job_ids import as_ids, lacks_what_its_job_has
from slurmcap.sources.sacct import fields
from slurmcap.sources.times import Clock

_BLANK_ON_STEPS = ("User", "UID", "Partition", "QOS", "Timelimit", "TimelimitRaw", "ReqTRES")
# sacct prints these with hours, minutes and seconds, however short they are.
_WITH_HOURS = ("Elapsed", "Suspended", "Timelimit")
_TWO_PARTS = r"^[0-9]+:[0-9]{2}$"
_AS_A_SPREADSHEET_SHOWS_TIME = (
    r"^(?:[0-9]+:[0-9]{2}(?:[.,][0-9]+)?|[0-9]*[.,][0-9]*[1-9][0-9]*(?:E-[0-9]+)?|[0-9:]+ ?[AP]M)$"
)


def with_step_ids(frame: pl.DataFrame, id_name: str, clock: Clock) -> pl.DataFrame:
    """Step `7001.0`, taken for a number, becomes `7001`: a second job with the same GPUs."""
    frame = frame.with_columns(as_ids(frame[name]) for name in fields.IDS if name in frame.columns)
    job_id = pl.col(id_name)
    is_job = ~job_id.str.contains(".", literal=True)

    def of_job_above(cell: pl.Expr) -> pl.Expr:
        place = pl.when(is_job).then(pl.int_range(pl.len())).forward_fill().shift()
        return cell.gather(place)

    if names := [name for name in _BLANK_ON_STEPS if name in frame.columns]:
        is_step = frame.select(lacks_what_its_job_has(job_id, names)).to_series()
    elif {"Start", "End"} <= set(frame.columns):
        # A step is submitted as it starts, while its job runs. Another attempt comes later.
        repeats = (job_id == of_job_above(job_id)) & (pl.col("Submit") == pl.col("Start"))
        if not frame.select(repeats.any()).item():
            return frame
        times = _times(frame, clock, "Submit", "Start", "End")
        submit, start, end = (pl.lit(times[name]) for name in ("Submit", "Start", "End"))
        is_inside = (of_job_above(start) <= submit) & (submit < of_job_above(end))
        is_step = frame.select(repeats & is_inside).to_series()
    else:
        return frame
    return frame.with_columns(pl.when(is_step).then(job_id + ".0").otherwise(job_id))


def with_whole_durations(frame: pl.DataFrame, clock: Clock) -> pl.DataFrame:
    """`2:30` could be hours or minutes, and `0.25` is in days. Start and End settle both."""
    names = [name for name in _WITH_HOURS if name in frame.columns]
    is_changed = {name: pl.col(name).str.contains(_AS_A_SPREADSHEET_SHOWS_TIME) for name in names}
    if not names or not frame.select(pl.any_horizontal(is_changed.values()).any()).item():
        return frame
    if "Elapsed" in names and {"Start", "End"} <= set(frame.columns):
        times = _times(frame, clock, "Start", "End")
        held = seconds_between(pl.lit(times["Start"]), pl.lit(times["End"]))
        as_hours = duration_seconds(pl.col("Elapsed") + ":00")
        fits = is_changed["Elapsed"] & (as_hours > 0) & ((held - as_hours).abs() < 120)
        shows_hours = frame.select(fits.any()).item()
        frame = frame.with_columns(
            pl.when((is_changed["Elapsed"] & held.is_not_null()).not_()).then("Elapsed")
        )
        if shows_hours:
            frame = frame.with_columns(pl.col(names).str.replace(_TWO_PARTS, "${0}:00"))
    elif "Elapsed" in names and "ElapsedRaw" not in frame.columns:
        changed = frame.filter(is_changed["Elapsed"])["Elapsed"]
        if len(changed):
            raise SlurmcapError(
                f'a spreadsheet rewrote Elapsed as "{changed[0]}", and without Start and End its '
                f"unit is unknown. Load the original file. {fields.EXPORT_AGAIN}"
            )
    # The mark makes what is left count as unreadable, where it would pass for minutes or seconds.
    return frame.with_columns(
        pl.col(names).str.replace(_AS_A_SPREADSHEET_SHOWS_TIME, "${0} in an unknown unit")
    )


def _times(frame: pl.DataFrame, clock: Clock, *names: str) -> pl.DataFrame:
    return clock.read({name: frame[name] for name in names}, Counter())
