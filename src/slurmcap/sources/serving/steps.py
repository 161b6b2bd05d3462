"""Workers' step times: a CSV with a column of them, or a bare list."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources.serving.files import (
    UNIT,
    check_rejected,
    find_column,
    read_seconds,
    unit_seconds,
)
from slurmcap.sources.source import Source, opened
from slurmcap.sources.table import Header, find_header, read_whole_table
from slurmcap.units import WEEK

_TIME = (
    rf"(?:step|iter|iteration|batch)_?(?:times?|duration|latency){UNIT}",
    r"(?:step|iter|iteration)_(?:ms|s|secs?|seconds)",
    rf"(?:duration|elapsed|latency|compute)(?:_?time)?{UNIT}",
    rf"time{UNIT}|seconds|ms",
)
_LABELS = {"step": r"(?:global_)?step|iter|iteration", "worker": r"(?:worker|rank|gpu)(?:_?id)?"}


@dataclass(frozen=True)
class StepTimes:
    """`seconds`, with `step` and `worker` where the file has them."""

    frame: pl.DataFrame
    warnings: list[str]


def read_steps(path: Path) -> StepTimes:
    with opened(path) as source:
        header = find_header(source, lambda names: find_column(names, *_TIME) is not None)
        header = header or _bare_list(source)
        name = find_column(header.names, *_TIME)
        assert name
        table = read_whole_table(source, header)
        cells = table.frame[name].alias(f"time_{name}")
        labels = {ours: find_column(header.names, theirs) for ours, theirs in _LABELS.items()}
        rows = table.frame.with_columns(seconds=read_seconds(cells, header.delimiter)).select(
            "line", "text", "seconds", **{ours: theirs for ours, theirs in labels.items() if theirs}
        )
        is_good = (pl.col("seconds") > 0).fill_null(False)
        rejected = table.rejected_with(rows.filter(~is_good), "no step time")
        frame = rows.filter(is_good).drop("line", "text")
        warnings = check_rejected(rejected, frame.height, source)
        if frame.height < 2:
            raise SlurmcapError("it has fewer than two step times. Record more steps.")
        if (frame["seconds"] > WEEK).any():
            raise SlurmcapError(
                f"the column {name} holds moments, not durations: some are over a week. "
                "Add each step's length as step_time_seconds."
            )
        if unit_seconds(cells.name) is None and not cells.str.contains("[0-9 ]m?s$").any():
            warnings.append(
                f"{source.name} gives no unit, so its times were read as seconds. "
                "For milliseconds, name the column step_time_ms."
            )
        return StepTimes(frame, warnings)


def _bare_list(source: Source) -> Header:
    first = pl.Series("time", [source.head.strip().partition("\n")[0].strip(' "')])
    # A first row such as 1,250 may be a step and its time, or one number.
    if "," in first[0] or read_seconds(first, "\t")[0] is None:
        raise SlurmcapError(
            "it has no column of step times. Name that column step_time_seconds or step_time_ms, "
            "or give one number to a line."
        )
    return Header(("time",), "\t", source.first_line - 1)
