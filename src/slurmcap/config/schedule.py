"""When the unattended runs happen, and where their data comes from."""

from datetime import UTC, datetime, time
from typing import Annotated

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field

from slurmcap.config.values import ConfigPath, Section
from slurmcap.units import parse_duration


def _check_cron(line: str) -> str:
    try:
        CronSim(line, datetime.now(UTC))
    except CronSimError as error:
        raise ValueError(f'{line!r} is not a cron line ({error}); 04:15 is "15 4 * * *"') from None
    return line


def _check_duration(text: str) -> str:
    parse_duration(text)
    return text


class Schedule(Section):
    drop_folder: ConfigPath | None = None
    nightly: Annotated[str, AfterValidator(_check_cron)] = "15 4 * * *"
    review_day: int = Field(4, ge=1, le=28)
    review_time: time = time(7)
    stale_after: Annotated[str, AfterValidator(_check_duration)] = "3d"
    port: int = Field(4200, ge=1, le=65535)
