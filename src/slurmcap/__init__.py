"""Turns a Slurm cluster's job history into a quarterly capacity review.

`connect` and `SlurmcapError` are the whole public Python API.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from slurmcap.errors import SlurmcapError

if TYPE_CHECKING:
    import duckdb

__all__ = ["SlurmcapError", "connect"]


def connect(
    db: str | os.PathLike[str] = "slurmcap.duckdb",
    config: str | os.PathLike[str] | None = None,
    *,
    quarter: str | None = None,
    cluster: str | None = None,
) -> "duckdb.DuckDBPyConnection":
    """Opens the history read-only, with the config's rules applied. It never blocks a load.

    `quarter` and `cluster` choose what the measuring views cover, as the command's options do.
    """
    from slurmcap.config import load_config
    from slurmcap.warehouse.period import Selection
    from slurmcap.warehouse.queries import open_for_queries

    settings = load_config(None if config is None else Path(config))
    con, _ = open_for_queries(Path(db), settings, Selection(cluster, quarter=quarter))
    # So that a query in a notebook can name a data frame.
    con.execute("set python_enable_replacements = true")
    return con
