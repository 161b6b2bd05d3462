"""Reads suite files: ours in expectations/, and a site's own."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")

from great_expectations.exceptions.exceptions import GreatExpectationsError
from great_expectations.expectations.expectation import Expectation
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

from slurmcap.assets import asset_dir
from slurmcap.config import Quality
from slurmcap.errors import SlurmcapError
from slurmcap.warehouse.views import catalog

DEFAULT_VIEW = "checked_attempts"
SUFFIXES = (".yml", ".yaml", ".json")


@dataclass(frozen=True)
class Item:
    """One expectation, with the words that the review uses for it."""

    suite: str
    expectation: Expectation
    view: str
    columns: tuple[str, ...]  # empty if it may read any
    is_blocking: bool
    words: dict[str, str]


def load_items(settings: Quality) -> list[Item]:
    paths = [asset_dir("expectations"), *settings.suites]
    return [item for path in paths for file in _files(path) for item in _read(file)]


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES)
    return [path]


def _read(file: Path) -> list[Item]:
    try:
        suite = yaml.load(file.read_bytes(), yaml.CSafeLoader)
        return [_item(suite.get("name", file.stem), entry) for entry in suite["expectations"]]
    except OSError as error:
        raise SlurmcapError(
            f"{file}: {error.strerror}.\nCheck `suites` under [quality] in the config."
        ) from error
    except (
        AttributeError,
        GreatExpectationsError,
        KeyError,
        TypeError,
        ValueError,
        yaml.YAMLError,
    ) as error:
        cause = (
            f"it has no {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        )
        raise SlurmcapError(
            f"{file} is not a usable suite: {cause}\n"
            "A suite has a list of `expectations`, each with a `type` and its `kwargs`."
        ) from error


def _item(suite: str, entry: dict[str, Any]) -> Item:
    arguments = entry.get("kwargs") or {}
    words = {key: str(value) for key, value in (entry.get("meta") or {}).items()}
    view = words.get("view", DEFAULT_VIEW)
    if view not in catalog():
        raise ValueError(f"there is no view named {view!r}")
    expectation = ExpectationConfiguration(type=entry["type"], kwargs=arguments).to_domain_obj()
    named = [arguments[key] for key in ("column", "column_A", "column_B") if key in arguments]
    named += arguments.get("column_list", [])
    details = ", ".join(f"{key} {value}" for key, value in arguments.items())
    words.setdefault("check", f"{entry['type'].replace('_', ' ').capitalize()} ({details})")
    columns = () if "row_condition" in arguments else tuple(named)
    return Item(str(suite), expectation, view, columns, entry.get("severity") == "critical", words)
