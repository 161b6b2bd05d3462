"""Finds the names, in the config or in a query's parameters, that match no job."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase

from slurmcap.warehouse.statements import Connection, run


@dataclass(frozen=True)
class Unmatched:
    pattern: str
    nearest: str | None  # None where no job has a name of this kind at all

    @property
    def hint(self) -> str:
        return f"the nearest is {self.nearest!r}" if self.nearest else "no job has one"


def names_of_jobs(con: Connection, condition: str) -> list[str]:
    return sorted(name for (name,) in run(con, "settings/names", condition=condition) if name)


def unmatched(patterns: Iterable[str], names: list[str]) -> Iterator[Unmatched]:
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            by_lower_case = {name.lower(): name for name in names}
            close = get_close_matches(pattern.lower(), by_lower_case, n=1, cutoff=0)
            yield Unmatched(pattern, by_lower_case[close[0]] if close else None)


def unmatched_parameters(con: Connection, parameters: Mapping[str, str]) -> Iterator[str]:
    """A warning for each parameter of a named query that can select nothing."""
    for key, value in parameters.items():
        if key in ("account", "tier", "user", "partition", "qos"):
            for each in unmatched({value} - {"*"}, names_of_jobs(con, key)):
                yield f"Warning: no job has the {key} {value!r}; {each.hint}."
        elif key == "id" and not run(con, "settings/has_job", id=value)[0][0]:
            yield f"Warning: no job has the id {value!r}."
        elif key == "at" and not run(con, "settings/is_covered", from_at=value, to_at=value)[0][0]:
            yield f"Warning: the loaded files do not cover {value}."
