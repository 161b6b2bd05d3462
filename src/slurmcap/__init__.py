"""Turns a Slurm cluster's job history into a quarterly capacity review.

`connect` and `SlurmcapError` are the whole public Python API.
"""

import os
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from slurmcap.errors import SlurmcapError

if TYPE_CHECKING:
    import duckdb

__all__ = ["SlurmcapError", "connect"]


def connect(
    db: str | os.PathLike[str] = "slurmcap.duckdb",
    config: str | os.PathLike[str] | None = None,
    *,
    quarter: str | None = None,
    year: int | str | None = None,
    first_day: date | str | None = None,
    last_day: date | str | None = None,
    cluster: str | None = None,
    resource: Literal["gpu", "cpu", "both"] | None = None,
) -> "duckdb.DuckDBPyConnection":
    """Opens the history read-only, with the config's rules applied. It never blocks a load.

    The measuring views cover one `cluster`, for a `quarter`, a `year`, or the days from
    `first_day` to `last_day`, both included. They hold the main `resource`, unless it names
    another, or "both": then the column `resource` tells GPU jobs from CPU jobs.
    """
    from slurmcap.config import load_config
    from slurmcap.warehouse.period import Selection
    from slurmcap.warehouse.quarters import Year
    from slurmcap.warehouse.queries import open_for_queries

    if resource not in (None, "gpu", "cpu", "both"):
        raise SlurmcapError(f"There is no resource {resource!r}.\nGive 'gpu', 'cpu' or 'both'.")
    settings = load_config(None if config is None else Path(config))
    first, last = _day(first_day), _day(last_day)
    if sum(map(bool, (quarter, year, first or last))) > 1:
        raise SlurmcapError("Give either `quarter` or `year`, or `first_day` and `last_day`.")
    if first and last and first > last:
        raise SlurmcapError("`first_day` is after `last_day`.")
    named = str(Year.parse(str(year))) if year else quarter and str(quarter)
    selection = Selection(cluster, resource, quarter=named, first_day=first, last_day=last)
    con, _ = open_for_queries(Path(db), settings, selection)
    # So that a query in a notebook can name a data frame.
    con.execute("set python_enable_replacements = true")
    return con


def _day(given: date | str | None) -> date | None:
    try:
        return None if given is None else datetime.fromisoformat(str(given)).date()
    except ValueError:
        raise SlurmcapError(f"{given!r} is not a date. Write it as 2026-07-01.") from None
