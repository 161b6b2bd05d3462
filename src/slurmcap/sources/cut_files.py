"""A file with no final newline, which was either cut short or saved by an editor that drops it."""

import polars as pl

from slurmcap.sources.cells import STATES
from slurmcap.sources.reading import Reading

_CUT = (
    "The file stops inside its last row, so jobs after it may be missing. Copy or export it "
    "again, and load that too."
)


def mark_last_record(reading: Reading) -> None:
    """Marks the record as `may_be_cut`, and mends those of sacct's cells in which a cut shows."""
    is_last = pl.col("line") == pl.col("line").max()
    is_doubtful = is_last & (reading.origin == "sacct")
    gpus, asked = pl.col("gpus"), pl.col("requested_gpus")
    # No job gets 1 GPU where it asked for 16.
    has_lost_digits = (asked > gpus) & asked.cast(pl.String).str.starts_with(gpus.cast(pl.String))
    has_lost_gpus = is_doubtful & has_lost_digits.fill_null(False)
    # Half of RUNNING would pass for a final state.
    halves = {state[:length] for state in STATES for length in range(1, len(state))}
    has_lost_state = is_doubtful & pl.col("state").is_in(list(halves)).fill_null(False)
    records = reading.tables["records"]
    if records.select((has_lost_gpus | has_lost_state).any()).item():
        reading.warnings[_CUT] += 1
    reading.tables["records"] = records.with_columns(
        may_be_cut=pl.when(is_last).then(True),
        gpus=pl.when(has_lost_gpus).then(asked).otherwise(gpus),
        state=pl.when(~has_lost_state).then("state"),
    )
