"""The first line of a file that `collect` saved, so that the file alone can rebuild its load."""

import json
from datetime import datetime

from slurmcap.sources.reading import Stamp

PREFIX = "# slurmcap collect "


def format_stamp(stamp: Stamp) -> str:
    """The line, with its newline. Times below it are in UTC."""
    fields: dict[str, object] = {"cluster": stamp.cluster, "taken_at": stamp.taken_at.isoformat()}
    if stamp.window:
        fields["window"] = [moment.isoformat() for moment in stamp.window]
    return f"{PREFIX}{json.dumps(fields)}\n"


def parse_stamp(line: str) -> Stamp | None:
    """None for an ordinary line, and a ValueError for a damaged stamp."""
    if not line.startswith(PREFIX):
        return None
    try:
        fields = json.loads(line.removeprefix(PREFIX))
        window = None
        if "window" in fields:
            start, end = map(datetime.fromisoformat, fields["window"])
            window = (start, end)
        return Stamp(str(fields["cluster"]), datetime.fromisoformat(fields["taken_at"]), window)
    except (KeyError, TypeError) as error:
        raise ValueError(f"damaged stamp: {error}") from error
