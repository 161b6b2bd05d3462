"""Typed settings, read from slurmcap.toml. Every one has a default."""

import codecs
import difflib
import re
import tomllib
import zoneinfo
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from slurmcap.errors import SlurmcapError
from slurmcap.units import HOUR, parse_duration

DEFAULT_PATH = Path("slurmcap.toml")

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


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


Patterns = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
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


DEFAULT_TARGET = Target(percentile=95, seconds=2 * HOUR)


class Rule(Section):
    """Names the attempts that meet every condition given. Text conditions are glob patterns."""

    name: Name
    qos: Patterns = ()
    partition: Patterns = ()
    account: Patterns = ()
    user: Patterns = ()
    job_name: Patterns = ()
    gpu_type: Patterns = ()
    min_gpus: int | None = Field(None, ge=0)
    max_gpus: int | None = Field(None, ge=0)
    min_nodes: int | None = Field(None, ge=0)


class Tier(Rule):
    target: Target | None = None
    filler: bool = False
    interactive: bool = False

    @model_validator(mode="after")
    def _filler_has_no_target(self) -> Self:
        if self.filler and self.target:
            raise ValueError("a filler tier has no wait target; remove `target` or `filler`")
        return self


class Capacity(Section):
    """What a pool, or the whole cluster, had from a date on."""

    pool: Name | None = None
    since: date | None = None
    gpus: float | None = Field(None, ge=0)
    cpus: float | None = Field(None, ge=0)

    @model_validator(mode="after")
    def _has_an_amount(self) -> Self:
        if self.gpus is None and self.cpus is None:
            raise ValueError("give `gpus` or `cpus`")
        return self


class Csv(Section):
    date_order: DateOrder | None = None
    columns: dict[str, str] = {}


class Collect(Section):
    prefix: str = ""
    since: date | None = None
    window_days: float = Field(7, gt=0)
    pause_seconds: float = Field(1, ge=0)
    timeout_seconds: float = Field(900, gt=0)
    steps: bool = True


class Quality(Section):
    suites: Annotated[tuple[ConfigPath, ...], BeforeValidator(_as_list)] = ()


class Cost(Section):
    gpu_hour: float | None = Field(None, ge=0)
    cpu_hour: float | None = Field(None, ge=0)


class Machine(Section):
    """How much of a shared login node to take."""

    threads: int = Field(4, ge=1)
    memory_gib: float = Field(2, ge=0.25)


class Config(Section):
    timezone: Annotated[str, AfterValidator(check_timezone)] | None = None
    resource: Resource | None = None
    first_month: int = Field(1, ge=1, le=12)
    archive: ConfigPath = Field(Path("slurmcap-archive"), validate_default=True)
    tiers: tuple[Tier, ...] = ()
    classes: tuple[Rule, ...] = ()
    pools: tuple[Rule, ...] = ()
    capacity: tuple[Capacity, ...] = ()
    csv: Csv = Csv()
    collect: Collect = Collect()
    quality: Quality = Quality()
    cost: Cost = Cost()
    machine: Machine = Machine()

    @model_validator(mode="after")
    def _no_contradictions(self) -> Self:
        targets: dict[str, Target] = {}
        for tier in self.tiers:
            if tier.target and targets.setdefault(tier.name, tier.target) != tier.target:
                raise ValueError(f"tier {tier.name!r} has two different targets; keep one")
        for unit in ("gpus", "cpus"):
            given = [(c.pool, c.since) for c in self.capacity if getattr(c, unit) is not None]
            if len(given) != len(set(given)):
                raise ValueError("two [[capacity]] entries have the same pool and date; keep one")
        return self


def load_config(path: Path | None = None) -> Config:
    """The settings in `path`, else in ./slurmcap.toml, else the defaults."""
    if path is None and not DEFAULT_PATH.exists():
        return Config()
    path = path or DEFAULT_PATH
    try:
        settings = tomllib.loads(_decode(path.read_bytes()))
    except OSError as error:
        raise SlurmcapError(
            f"{path}: {error.strerror}.\nCheck the path, or write a config with `slurmcap init`."
        ) from error
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise SlurmcapError(
            f"{path} is not valid TOML: {error}.\n"
            'Text needs straight double quotes, as in timezone = "UTC".'
        ) from error
    try:
        return Config.model_validate(settings, context={"folder": path.parent})
    except ValidationError as error:
        problems = (_explain(each["type"], each["loc"], each["msg"]) for each in error.errors())
        raise SlurmcapError("\n".join(f"{path}: {problem}" for problem in problems)) from error


def _decode(data: bytes) -> str:
    """Text as Windows and older Mac editors save it, too."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252")
    return re.sub(r"\r+\n?", "\n", text)


def _explain(kind: str, location: tuple[int | str, ...], message: str) -> str:
    key = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in location).lstrip(".")
    if kind == "extra_forbidden":
        known = _keys_of(location[:-1])
        close = difflib.get_close_matches(str(location[-1]).lower(), known, n=1)
        hint = f"Did you mean `{close[0]}`?" if close else f"Use one of: {', '.join(known)}."
        return f"unknown key `{key}`. {hint}"
    if kind == "tuple_type" and len(location) == 1:
        return f"`{key}` is a list: start each entry with [[{key}]]."
    message = message.removeprefix("Value error, ")
    return f"`{key}`: {message}." if key else f"{message}."


def _keys_of(location: tuple[int | str, ...]) -> list[str]:
    section: Any = Config
    for part in location:
        if isinstance(part, str):
            annotation = section.model_fields[part].annotation
            section = next(iter(get_args(annotation)), annotation)
    return list(section.model_fields)
