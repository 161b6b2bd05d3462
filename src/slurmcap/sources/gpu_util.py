"""A `job_id,mean_gpu_util` CSV from a site's own GPU monitoring."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from slurmcap.sources.job_ids import as_ids
from slurmcap.sources.reading import Reading, ReadOptions
from slurmcap.sources.source import Reader, Source
from slurmcap.sources.table import find_header, read_whole_table

_JOB_ID = re.compile(r"job_?id(?:_?raw)?")
_USE = re.compile(
    r"(?:(?:mean|avg|average)_?)?gpu_?util(?:i[sz]ation)?(?:_mean|_avg)?(_pct|_percent)?"
)
_AS_FRACTIONS = (
    "No GPU utilization is above 1, so they were read as fractions: 0.5 is 50%. "
    "If they are percentages, name the column mean_gpu_util_percent."
)


def _is_header(names: Sequence[str]) -> bool:
    # With a submit time it is a table of jobs, which another reader takes.
    is_of_jobs = any("submit" in name for name in names)
    return any(map(_JOB_ID.fullmatch, names)) and any(map(_USE.fullmatch, names)) and not is_of_jobs


def _read(source: Source, _: ReadOptions) -> Iterator[Reading]:
    header = find_header(source, _is_header)
    assert header
    job_name = next(filter(_JOB_ID.fullmatch, header.names))
    use_name = next(filter(None, map(_USE.fullmatch, header.names)))
    table = read_whole_table(source, header)
    cell, use = pl.col(use_name[0]), pl.col("use")
    rows = table.frame.with_columns(as_ids(table.frame[job_name])).select(
        "line",
        "text",
        cluster="cluster" if "cluster" in header.names else pl.lit(None, pl.String),
        # A spreadsheet writes the id 7 as 7.0.
        job_id=pl.col(job_name).str.extract(r"^(\d+(?:[_+]\d+)?)(?:[.,]0+)?$"),
        # At most 100, so a comma can only be a decimal mark.
        use=cell.str.strip_chars(" %\u00a0").str.replace(",", ".").cast(pl.Float64, strict=False),
        has_sign=cell.str.contains("%"),
    )
    is_good = (pl.col("job_id").is_not_null() & use.is_between(0, 100)).fill_null(False)
    reason = "no job id, or no utilization from 0 to 100"
    rejected = table.rejected_with(rows.filter(~is_good), reason)
    rows = rows.filter(is_good)
    is_percent = bool(use_name[1]) or rows.select(((use > 1) | pl.col("has_sign")).any()).item()
    shares = rows.select("cluster", "job_id", gpu_busy_share=use / (100 if is_percent else 1))
    yield Reading(
        format="GPU utilization CSV",
        origin="cluster",
        tables={"gpu_use_records": shares},
        rows=table.count,
        rejected=rejected,
        warnings=+Counter({_AS_FRACTIONS: 0 if is_percent else rows.height}),
    )


READERS = (Reader(lambda source, _: find_header(source, _is_header) is not None, _read),)
