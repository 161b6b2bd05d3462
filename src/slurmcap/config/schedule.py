"""When the unattended runs happen, and where their data comes from."""

from datetime import time
from typing import Annotated

from pydantic import AfterValidator, Field

from slurmcap.config.values import ConfigPath, Section
from slurmcap.units import parse_duration


def _check_duration(text: str) -> str:
    parse_duration(text)
    return text


class Schedule(Section):
    drop_folder: ConfigPath | None = None
    nightly: str = "15 4 * * *"
    review_day: int = Field(4, ge=1, le=28)
    review_time: time = time(7)
    stale_after: Annotated[str, AfterValidator(_check_duration)] = "3d"
    port: int = Field(4200, ge=1, le=65535)
