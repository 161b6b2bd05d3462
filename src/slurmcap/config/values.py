"""The kinds of value that settings have."""

import difflib
import re
import zoneinfo
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from slurmcap.units import parse_duration

Resource = Literal["gpu", "cpu"]
DateOrder = Literal["day-first", "month-first"]


def check_timezone(name: str) -> str:
    """The zone's proper spelling, or a ValueError that suggests one."""
    try:
        return zoneinfo.ZoneInfo(name).key
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        zones = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
    if (wanted := name.strip().lower()) in zones:
        return zones[wanted]
    close = difflib.get_close_matches(wanted, zones, n=1)
    example = zones[close[0]] if close else "Europe/Berlin"
    raise ValueError(f"{name!r} is not a time zone; use a name such as {example} or UTC")


def as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


Patterns = Annotated[tuple[str, ...], BeforeValidator(as_list)]
ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
Name = Annotated[str, Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


class Target(Section):
    """A promise that this percentile of waits stays within this time."""

    percentile: float = Field(gt=0, lt=100)
    seconds: float = Field(ge=0)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        if isinstance(value, dict):
            return value
        found = re.fullmatch(r"\s*p(\d+(?:\.\d+)?)\s*=(.+)", str(value), re.IGNORECASE)
        if not found:
            raise ValueError(f'{value!r} is not a wait target; write it as "p95=2h"')
        return {"percentile": float(found[1]), "seconds": parse_duration(found[2])}
