"""Signs, across a whole export, that it was made with the wrong options."""

from collections import Counter

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources.batches import LIVE_STATES, seconds_between
from slurmcap.sources.sacct.fields import EXPORT_AGAIN

_SUBMIT, _START, _END = pl.col("submitted_at"), pl.col("started_at"), pl.col("ended_at")
_NO_DUPLICATES = (
    "Jobs were requeued but their earlier attempts are missing, so use and preemptions are "
    "undercounted. Export again with --duplicates (-D)."
)
_CLIPPED = (
    "Jobs submitted at different times all start on the hour at which the export begins, as "
    "sacct --truncate (-T) makes them. If it was used, their waits are wrong: export without it."
)
_WRONG_ZONE = (
    "Start and End are an hour further apart or closer than Elapsed says, so the file was written "
    "in a zone whose clocks change differently. Check --timezone."
)


class ExportChecks:
    """Takes each batch of records, and keeps only the few that the checks need."""

    def __init__(self) -> None:
        self._edges: pl.DataFrame | None = None  # the records that start first or end last
        self._requeued: list[pl.Series] = []
        self._first_ends: list[pl.Series] = []
        self._has_earlier_attempts = False
        self._an_hour_off = 0

    def add(self, records: pl.DataFrame) -> None:
        edges = records.select("state", _SUBMIT, _START, _END)
        edges = edges if self._edges is None else pl.concat([self._edges, edges])
        self._edges = edges.filter((_START.min() == _START) | (_END.max() == _END))
        self._first_ends.append(records.select(_END.min()).to_series())
        if not self._has_earlier_attempts:
            self._add_requeues(records)
        held = pl.col("run_seconds") + pl.col("suspended_seconds").fill_null(0)
        is_off = (seconds_between(_START, _END) - held).abs() == 3600
        self._an_hour_off += records.select(is_off.sum()).item()

    def _add_requeues(self, records: pl.DataFrame) -> None:
        # A requeue holds a job for two minutes, and Slurm gives BeginTime as the reason.
        is_held = seconds_between(_SUBMIT, pl.col("eligible_at")) == 121
        looks_requeued = pl.col("reason").eq("BeginTime") & is_held
        is_requeued = pl.coalesce(pl.col("restarts") > 0, looks_requeued)
        self._requeued.append(records.filter(is_requeued)["submitted_at"])
        attempts = records.select("cluster", "job_id", _SUBMIT, "state").filter(
            pl.col("job_id").is_duplicated(), pl.col("state").ne_missing("RESIZING")
        )
        repeats = attempts.group_by("cluster", "job_id").agg(count=_SUBMIT.n_unique())
        self._has_earlier_attempts = bool((repeats["count"] > 1).any())

    def warnings(self) -> Counter[str]:
        """The warnings for the whole file. Raises if its times were rewritten."""
        warnings = Counter({_WRONG_ZONE: self._an_hour_off, _CLIPPED: self._check_truncation()})
        if not self._has_earlier_attempts:
            # An attempt that ended before the export's window is rightly absent.
            first_end = pl.concat(self._first_ends).min()
            if first_end is not None:
                warnings[_NO_DUPLICATES] = int((pl.concat(self._requeued) > first_end).sum())
        return +warnings

    def _check_truncation(self) -> int:
        assert self._edges is not None
        first = self._edges.filter(
            _START.min() == _START, _SUBMIT < _START, _is_on_the_hour(_START)
        )
        last = self._edges.filter(_END.max() == _END)
        has_cut_starts = first["submitted_at"].n_unique() >= 3
        has_cut_ends = last.filter(_is_on_the_hour(_END))["started_at"].n_unique() >= 3
        is_live = pl.col("state").is_in(LIVE_STATES)
        starts_after = (_START > _END) & (pl.len() > 1)
        if last.filter(is_live | starts_after).height or (has_cut_starts and has_cut_ends):
            raise SlurmcapError(
                "its times were rewritten by sacct --truncate (-T), which cuts jobs off at the "
                f"edges of the window, so waits and run times are lost. {EXPORT_AGAIN}"
            )
        return first.height if has_cut_starts else 0


def _is_on_the_hour(instant: pl.Expr) -> pl.Expr:
    """In a zone that may be half an hour from UTC. Windows often end a second before it."""
    return (instant.dt.epoch("s") + 1) % 1800 <= 1
