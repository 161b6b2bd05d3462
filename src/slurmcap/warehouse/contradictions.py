"""Refuses a file that contradicts the others, before its jobs are counted twice or misplaced."""

from collections.abc import Mapping

from slurmcap.errors import SlurmcapError
from slurmcap.units import duration
from slurmcap.warehouse.statements import Connection, run


def refuse_other_clusters(con: Connection, unnamed: Mapping[str, str]) -> None:
    """`unnamed` has the names, by id, of the new files of jobs whose cluster was only assumed."""
    for (file_id,) in sorted(run(con, "load/unshared_files", file_ids=list(unnamed))):
        for (cluster,) in run(con, "load/ids_contradict", file_id=file_id):
            raise SlurmcapError(
                f"{unnamed[file_id]} names no cluster, and neither its nodes nor its job ids fit "
                f"the other jobs of cluster {cluster!r}. Nothing was loaded.\nLoad it by itself "
                f"with --cluster NAME, or with --cluster {cluster} if it does belong there."
            )


def refuse_repeats(con: Connection, file_id: str, name: str) -> None:
    """For a file whose jobs are another's, in a form that the merge could not be sure of."""
    [(first_at, last_at)] = run(con, "load/submit_range", file_id=file_id)
    near = {"file_id": file_id, "first_at": first_at, "last_at": last_at}
    for (shift_seconds,) in run(con, "load/zone_shift", **near):
        raise SlurmcapError(
            f"{name}: its jobs are those of another file, {duration(abs(shift_seconds))} "
            f"{'later' if shift_seconds > 0 else 'earlier'}, so one of the two was read in the "
            "wrong time zone. Nothing was loaded.\nGive the zone that sacct ran in with "
            "--timezone. If the other file was wrong, first ingest it again with --replace."
        )
    if not run(con, "load/overlaps_a_table", **near)[0][0]:
        return
    for (other,) in run(con, "load/counted_twice", **near):
        raise SlurmcapError(
            f"{name}: its jobs have the times of those in {other}, but differ in their ids, names, "
            "sizes or seconds, so they would count twice. Nothing was loaded.\nLoad only one of "
            "the two. If it corrects the other, save it under that name and add --replace."
        )
