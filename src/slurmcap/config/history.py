"""Settings for reading the history and naming its parts."""

from datetime import date
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from slurmcap.config.plan import Checkpoint
from slurmcap.config.values import ConfigPath, DateOrder, Name, Patterns, Section, Target, as_list


class Conditions(Section):
    """Picks the attempts that meet every condition given. Text conditions are glob patterns."""

    qos: Patterns = ()
    partition: Patterns = ()
    account: Patterns = ()
    user: Patterns = ()
    job_name: Patterns = ()
    gpu_type: Patterns = ()
    min_gpus: int | None = Field(None, ge=0)
    max_gpus: int | None = Field(None, ge=0)
    min_nodes: int | None = Field(None, ge=0)


class Rule(Conditions):
    name: Name


class Tier(Rule):
    target: Target | None = None
    filler: bool = False
    interactive: bool = False
    checkpoint: Checkpoint | None = None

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
    columns: dict[str, str] = Field(default_factory=dict)


class Collect(Section):
    prefix: str = ""
    since: date | None = None
    window_days: float = Field(7, gt=0)
    pause_seconds: float = Field(1, ge=0)
    timeout_seconds: float = Field(900, gt=0)
    steps: bool = True


class Quality(Section):
    suites: Annotated[tuple[ConfigPath, ...], BeforeValidator(as_list)] = ()
