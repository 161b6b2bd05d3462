"""Inference workloads. The commands of `slurmcap serving` take the same settings as options."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from slurmcap.config.values import ConfigPath, Name, Section, Target
from slurmcap.units import parse_duration


def _seconds(value: object) -> object:
    # An option arrives already parsed; a bare number in the config has no unit, and is refused.
    return value if isinstance(value, Seconds) else parse_duration(str(value))


class Seconds(float):
    """A duration whose unit is known."""


Duration = Annotated[float, BeforeValidator(_seconds)]
Positive = Annotated[float, Field(gt=0)]

_WAYS_TO_TIME_A_REQUEST = (
    ("service_rate",),
    ("service_time",),
    ("prefill_rate", "decode_rate"),
    ("flops", "peak_flops", "efficiency"),
)


class Load(Section):
    """How often requests come, and how long each takes."""

    requests: ConfigPath | None = None
    rate: Positive | None = None
    ca: float | None = Field(None, ge=0, le=100)
    service_rate: Positive | None = None
    service_time: Annotated[Duration, Field(gt=0)] | None = None
    prefill_rate: Positive | None = None
    decode_rate: Positive | None = None
    flops: Positive | None = None
    peak_flops: Positive | None = None
    efficiency: float | None = Field(None, gt=0, le=1)
    cs: float | None = Field(None, ge=0, le=10)
    concurrency: int = Field(1, ge=1, le=100_000)

    @model_validator(mode="after")
    def _has_arrivals(self) -> Self:
        if self.requests is None and self.rate is None:
            raise ValueError("give `rate` in requests a second, or a log as `requests`")
        if self.requests and self.ca is not None:
            raise ValueError("the log has its own arrivals, so leave out `ca`")
        return self

    @model_validator(mode="after")
    def _has_one_service_time(self) -> Self:
        ways = [way for way in _WAYS_TO_TIME_A_REQUEST if any(getattr(self, key) for key in way)]
        if len(ways) > 1:
            raise ValueError(f"give either `{ways[0][0]}` or `{ways[1][0]}`, not both")
        if not ways and not self.requests:
            raise ValueError("give `service_rate`, `service_time` or `flops`")
        if ways and not all(getattr(self, key) for key in ways[0]):
            raise ValueError(" and ".join(f"`{key}`" for key in ways[0]) + " go together")
        if self.prefill_rate and not self.requests:
            raise ValueError("`prefill_rate` needs a log with token counts as `requests`")
        if self.cs is not None and (self.prefill_rate or not ways):
            raise ValueError("the log gives each request's own service time, so leave out `cs`")
        return self


class Endpoint(Load):
    """A load, and what is promised to it."""

    target: Target | None = None
    latency: Target | None = None
    network: Duration = 0
    overhead: Duration = 0
    replicas: int | None = Field(None, ge=1, le=1_000_000)
    price: float | None = Field(None, ge=0)

    @model_validator(mode="after")
    def _has_a_promise(self) -> Self:
        if self.target is None and self.latency is None:
            raise ValueError(
                "give `target` for the wait in the queue or `latency` end to end, as in p95=0.1s"
            )
        return self


class Workload(Endpoint):
    """An endpoint on this cluster."""

    name: Name
    pool: Name | None = None
    tier: Name | None = None  # set only where the replicas run as Slurm jobs, in this tier
    gpus_per_replica: Positive = 1
    spare_replicas: int = Field(1, ge=0)


def _one_or_more(value: object) -> object:
    return [value] if isinstance(value, dict) else value


def _distinct(workloads: tuple[Workload, ...]) -> tuple[Workload, ...]:
    names = [workload.name for workload in workloads]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two workloads are named {repeated[0]!r}; rename one")
    return workloads


Workloads = Annotated[
    tuple[Workload, ...], BeforeValidator(_one_or_more), AfterValidator(_distinct)
]
