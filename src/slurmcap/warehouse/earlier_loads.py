"""What the database already has of a file, by its content or by its path."""

from dataclasses import dataclass

from slurmcap.errors import SlurmcapError
from slurmcap.warehouse.statements import Connection, run


@dataclass(frozen=True)
class EarlierLoad:
    file_id: str
    sha256: str
    cluster: str | None  # the one that its unnamed rows were given to
    timezone: str | None  # the one that its local times were read in


@dataclass(frozen=True)
class EarlierLoads:
    same_content: EarlierLoad | None
    last_at_path: EarlierLoad | None  # other content, if that is what was loaded last
    free_id: str  # to store the content under, once `same_content` is dropped


def find(
    con: Connection, name: str, sha256: str, path: str, cluster: str | None, *, replace: bool
) -> EarlierLoads:
    loads = [EarlierLoad(*row) for row in run(con, "load/earlier_loads", sha256=sha256, path=path)]
    # The same file may be loaded for several clusters.
    own = [load for load in loads if not cluster or load.cluster in (None, cluster)]
    same = [load for load in own if load.sha256 == sha256]
    if replace:
        # With another --cluster, it moves the file there.
        same = same or [load for load in loads if load.sha256 == sha256]
        if len(same) > 1:
            raise SlurmcapError(
                f"{name} was loaded for the clusters "
                f"{', '.join(sorted(str(load.cluster) for load in same))}.\n"
                "Say with --cluster which of them to replace it in."
            )
    taken = {load.file_id for load in loads if load not in same}
    ids = (sha256[:16], *(f"{sha256[:16]}-{number}" for number in range(2, len(taken) + 2)))
    return EarlierLoads(
        same_content=same[0] if same else None,
        last_at_path=own[0] if own and own[0].sha256 != sha256 else None,
        free_id=next(each for each in ids if each not in taken),
    )
