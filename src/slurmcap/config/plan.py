"""What the plan cannot learn from the history."""

import re
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from slurmcap.config.serving import Duration
from slurmcap.config.values import Name, Section, as_list

OptionName = Literal[
    "add_nodes",
    "replace_nodes",
    "retire_nodes",
    "spot",
    "relax_limit",
    "backfill",
    "priorities",
    "preemption",
    "split",
    "time_limits",
]


def _share(value: object) -> float:
    # A bare 30 could mean 30% or thirty times.
    found = re.fullmatch(r"\s*([+-]?\d+(?:\.\d+)?)\s*%\s*", str(value))
    if not found or not -100 < float(found[1]) <= 1000:
        raise ValueError(f'{value!r} is not a growth rate; write it as "30%", up to "1000%"')
    return float(found[1]) / 100


def _risk(value: object) -> float:
    found = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*%\s*", str(value))
    # Above a half, an option that is expected to miss would do.
    if not found or not 1 <= float(found[1]) <= 50:
        raise ValueError(f'{value!r} is not a risk; write it as "20%", from "1%" to "50%"')
    return float(found[1]) / 100


def _dask_cluster(text: str) -> str:
    if text not in ("local", "slurm") and not re.fullmatch(r"(tcp|tls)://\S+:\d+", text):
        raise ValueError('give "local", "slurm" or an address such as "tls://scheduler:8786"')
    return text


class Checkpoint(Section):
    """How a tier's jobs save their progress."""

    every: Annotated[Duration, Field(gt=0)]
    write: Duration = 30
    restart: Duration = 120


class Project(Section):
    """New work that is known to be coming, as the mean GPUs (or CPUs) that it will keep busy."""

    name: Name
    pool: Name | None = None
    gpus: float | None = Field(None, gt=0)
    cpus: float | None = Field(None, gt=0)
    since: date
    until: date = date.max

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.gpus is None and self.cpus is None:
            raise ValueError("give `gpus` or `cpus`")
        if self.until < self.since:
            raise ValueError("`until` is before `since`")
        return self


class Dask(Section):
    cluster: Annotated[str, AfterValidator(_dask_cluster)]
    workers: int = Field(2, ge=1)
    options: dict[str, Any] = Field(default_factory=dict)  # for dask-jobqueue's SLURMCluster


class Planning(Section):
    growth_per_year: Annotated[float, BeforeValidator(_share)] | None = None
    projects: tuple[Project, ...] = ()
    risk: Annotated[float, BeforeValidator(_risk)] = 0.2
    budget: Annotated[float, Field(ge=0, strict=True)] | None = None  # the most to pay once
    rule_out: Annotated[tuple[OptionName, ...], BeforeValidator(as_list)] = ()
    dask: Dask | None = None
