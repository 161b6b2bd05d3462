"""Plans in the archive: kept so that they are not made twice, and filed to be scored later."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

import slurmcap
from slurmcap import own_files
from slurmcap.assets import asset_dir
from slurmcap.config import Target
from slurmcap.errors import SlurmcapError
from slurmcap.pipeline.settings_digest import NOT_IN_A_REVIEW
from slurmcap.pipeline.site import Site
from slurmcap.planning import stored
from slurmcap.planning.results import Plan
from slurmcap.private_files import write_text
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
            config.model_dump(exclude=NOT_IN_A_REVIEW, exclude_unset=True),
            machine_timezone(),
            [_contents(path) for path in (*named, asset_dir("sql"), asset_dir("expectations"))],
            _contents(Path(slurmcap.__file__).parent, "*.py"),
            [version(name) for name in _LIBRARIES],
        )

    def read(self) -> Plan | None:
        """None if there is none, or it is outdated or damaged."""
        with suppress(OSError, ValueError):
            checksum, text = self._path.read_text(encoding="utf-8").splitlines()
            if json.loads(checksum) == _checksum(self._inputs, text):
                return TypeAdapter(Plan).validate_json(text)
        return None

    def write(self, plan: Plan) -> None:
        """An archive that cannot be written costs only the time to plan again."""
        text = json.dumps(
            asdict(plan), default=lambda v: v.item() if isinstance(v, np.generic) else str(v)
        )
        with suppress(SlurmcapError):
            write_text(self._path, f'"{_checksum(self._inputs, text)}"\n{text}\n')


def file_plan(site: Site, data: Snapshot, plan: Plan, target: Target | None) -> Plan:
    """Holds a quarter's plan against the one before, and keeps it for the next."""
    config = site.config
    if data.period.kind == "quarter":
        quarter = Quarter.parse(data.period.label, config.first_month)
        filed = replace(plan, cluster=data.real_cluster)
        plan = replace(plan, previous=stored.score_previous(filed, quarter, config.archive))
        try:
            if target is None and plan.forecast.is_available:
                stored.store(replace(filed, previous=plan.previous), config.archive)
        except SlurmcapError as error:
            problem = str(error).partition("\n")[0]
            note = f"{problem} So the next review cannot score this forecast."
            return replace(plan, notes=[*plan.notes, note])
    site.share()
    return plan


def _checksum(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


def _contents(path: Path, pattern: str = "*") -> dict[str, str]:
    """The checksum of a file, or of each in a folder. What cannot be read is left out."""
    found = {}
    for each in (path, *sorted(path.rglob(pattern))):
        with suppress(OSError):
            found[str(each.relative_to(path))] = own_files.checksum(each)
    return found
