"""The first line of a file that `collect` saved, so that the file alone can rebuild its load."""

import json

from pydantic import TypeAdapter, ValidationError

from slurmcap.errors import SlurmcapError
from slurmcap.sources.reading import Stamp

PREFIX = "# slurmcap collect "


def format_stamp(stamp: Stamp) -> str:
    """The line, with its newline. Times below it are in UTC."""
    fields: dict[str, object] = {"cluster": stamp.cluster, "taken_at": stamp.taken_at.isoformat()}
    if stamp.window:
        fields["window"] = [moment.isoformat() for moment in stamp.window]
    return f"{PREFIX}{json.dumps(fields)}\n"


def parse_stamp(line: str) -> Stamp | None:
    """None for an ordinary line."""
    if not line.startswith(PREFIX):
        return None
    try:
        return TypeAdapter(Stamp).validate_json(line.removeprefix(PREFIX))
    except ValidationError as error:
        raise SlurmcapError(
            "its first line, written by `slurmcap collect`, is damaged. Delete the file and "
            "collect that period again."
        ) from error
