"""Who may use a partition: AllowAccounts, AllowQos and their Deny forms."""

import polars as pl

from slurmcap.cluster.settings.fields import ACCESS_LISTS
from slurmcap.cluster.settings.precedence import Names
from slurmcap.cluster.settings.rows import Owner, Setting
from slurmcap.cluster.settings.value import TODAY, SlurmSettings


class Access:
    """What ran in a partition was let in, whatever was loaded: the list may be newer than the job,
    or name an account above its own. Only a list that is proposed keeps such jobs out.
    """

    def __init__(self, settings: SlurmSettings, jobs: pl.DataFrame) -> None:
        self._settings = settings
        self._seen: dict[str, set[tuple[str, str]]] = {"Accounts": set(), "Qos": set()}
        if any(row.name in ACCESS_LISTS for row in settings.limits):
            ran = jobs.filter("has_run")
            for what, column in (("Accounts", "account"), ("Qos", "qos")):
                self._seen[what].update(ran.select("partition_name", column).unique().rows())

    def open_partitions(self, job: Names, moment: float) -> list[str]:
        """Of those that the job names."""
        each = (job._replace(partition=name) for name in job.partition.split(","))
        return [own.partition for own in each if not self.barring_list(own, moment)]

    def barring_list(self, job: Names, moment: float) -> Setting | None:
        """A list of accounts takes in those below them. An Allow list turns its Deny list off."""
        rows = self._settings.of(Owner("partition", partition=job.partition))
        lists = {row.name: row for row in rows if row.value and row.holds_at(moment)}
        for what, name in (("Accounts", job.account), ("Qos", job.qos)):
            row = lists.get(f"Allow{what}") or lists.get(f"Deny{what}")
            if not name or not row or not isinstance(row.value, tuple):
                continue
            if row.source != "proposed" and (job.partition, name) in self._seen[what]:
                continue
            names = {name.lower()}
            if what == "Accounts":
                chain = self._settings.associations(name, None, None, moment)
                names |= {str(owner.account) for owner in chain} - {"root"}
            if names.isdisjoint(row.value) == row.name.startswith("Allow"):
                return row
        return None


def with_open_partitions(settings: SlurmSettings, jobs: pl.DataFrame) -> pl.DataFrame:
    """A job that names several partitions keeps only those that let it in, if any does."""
    columns = ("qos", "partition_name", "account", "user_name")
    names = jobs.select(pl.col(columns).fill_null("")).with_row_index()
    several = names.filter(pl.col("partition_name").str.contains(",", literal=True))
    if several.is_empty():
        return jobs
    access, partitions = Access(settings, jobs), jobs["partition_name"].clone()
    for *own, rows in several.group_by(columns).agg("index").rows():
        if kept := access.open_partitions(Names(*own), TODAY):
            partitions.scatter(rows, ",".join(kept))
    return jobs.with_columns(partitions)
