"""Plans in the archive: kept so that they are not made twice, and filed to be followed up."""

import hashlib
import json
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

import slurmcap
from slurmcap import own_files
from slurmcap.assets import asset_dir
from slurmcap.config import Target
from slurmcap.errors import SlurmcapError
from slurmcap.pipeline.settings_digest import NOT_IN_A_REVIEW
from slurmcap.pipeline.site import Site
from slurmcap.private_files import write_text
from slurmcap.review.advice.earlier import Stored
from slurmcap.review.schema.plan import Plan
from slurmcap.warehouse.period import machine_timezone
from slurmcap.warehouse.quarters import Quarter
from slurmcap.warehouse.snapshot import Snapshot

_LIBRARIES = ("duckdb", "great-expectations", "numba", "numpy", "polars", "scipy")


class FinishedPlan:
    """The last plan for one question, under a checksum of itself and of all that decided it."""

    def __init__(self, data: Snapshot, target: Target | None) -> None:
        config, selection = data.config, data.selection
        question = (data.period, selection.resource, selection.capacity, target)
        name = _checksum(question, config.review.anonymize)
        self._path = config.archive / "plans" / "finished" / f"{name}.jsonl"
        named = [*config.quality.suites, *(w.requests for w in config.serving if w.requests)]
        self._inputs = (
            question,
            data.version,
            target is None and earlier_plan(data),
            config.model_dump(exclude=NOT_IN_A_REVIEW, exclude_unset=True),
            machine_timezone(),
            [_contents(path) for path in (*named, asset_dir("sql"), asset_dir("expectations"))],
            _contents(Path(slurmcap.__file__).parent, "*.py"),
            [version(name) for name in _LIBRARIES],
        )

    def read(self) -> Plan | None:
        """None if there is none, or it is outdated or damaged."""
        with suppress(OSError, ValueError):
            checksum, text = self._path.read_text(encoding="utf-8").removesuffix("\n").split("\n")
            if json.loads(checksum) == _checksum(self._inputs, text):
                return Plan.model_validate_json(text)
        return None

    def write(self, plan: Plan) -> None:
        """An archive that cannot be written costs only the time to plan again."""
        text = plan.model_dump_json()
        with suppress(SlurmcapError):
            write_text(self._path, f'"{_checksum(self._inputs, text)}"\n{text}\n')


def earlier_plan(data: Snapshot) -> Stored | None:
    """The latest in the archive of the year before this quarter. A damaged one is passed over."""
    if data.period.kind != "quarter":
        return None
    quarter = Quarter.parse(data.period.label, data.config.first_month)
    for back in range(1, 5):
        with suppress(OSError, ValueError):
            return Stored.model_validate_json(
                _filed(data, str(quarter.shifted(-back))).read_bytes()
            )
    return None


def file_plan(site: Site, data: Snapshot, plan: Plan, target: Target | None) -> Plan:
    """Keeps a quarter's plan for the next review to follow up."""
    try:
        if data.period.kind == "quarter" and target is None and plan.forecast.is_available:
            write_text(_filed(data, plan.period), plan.model_dump_json(indent=1) + "\n")
    except SlurmcapError as error:
        problem = str(error).partition("\n")[0]
        note = f"{problem} So the next review cannot follow this advice up."
        return plan.model_copy(update={"notes": [*plan.notes, note]})
    site.share()
    return plan


def _filed(data: Snapshot, period: str) -> Path:
    name = f"{quote(data.real_cluster, safe='')}-{data.period.resource}-{period}.json"
    return data.config.archive / "plans" / name


def _checksum(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


def _contents(path: Path, pattern: str = "*") -> dict[str, str]:
    """The checksum of a file, or of each in a folder. What cannot be read is left out."""
    found = {}
    for each in (path, *sorted(path.rglob(pattern))):
        with suppress(OSError):
            found[str(each.relative_to(path))] = own_files.checksum(each)
    return found
