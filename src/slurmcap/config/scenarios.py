"""Hardware for sale and questions to ask of the cluster, in the config or a file of their own."""

from collections import Counter
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from slurmcap.config.serving import Duration
from slurmcap.config.values import Name, Patterns, Section

TODAY = "today"

# Strict, or `true` would count as 1 and "300.000" as three hundred.
Count = Annotated[int, Field(ge=0, strict=True)]
Amount = Annotated[float, Field(ge=0, strict=True)]


class Hardware(Section):
    """A type of node. Every amount is for one node."""

    name: Name
    gpu_type: Name | None = None
    gpus: Count = 0
    cpus: Annotated[Count, Field(gt=0)]
    memory_gib: Annotated[Amount, Field(gt=0)]
    partitions: Patterns = ()
    price: Amount | None = None
    life_years: Annotated[Amount, Field(gt=0)] | None = None
    running_per_year: Amount | None = None
    watts: Amount | None = None
    lead_weeks: Annotated[Amount, Field(le=520)] | None = None
    speed: dict[str, Annotated[Amount, Field(ge=0.01, le=100)]] = Field(default_factory=dict)


def _of_all_work(value: object) -> object:
    return {"all": value} if isinstance(value, int | float) else value


class ScenarioEntry(Section):
    name: Name
    add_nodes: dict[str, int] = Field(default_factory=dict)
    retire: Patterns = ()
    growth: Annotated[dict[str, Amount], BeforeValidator(_of_all_work)] = Field(
        default_factory=dict
    )
    max_gpus_per_user: Annotated[Count, Field(gt=0)] | None = None
    max_time: Annotated[Duration, Field(gt=0)] | None = None
    slurm: Patterns = ()

    @field_validator("add_nodes", mode="before")
    @classmethod
    def _counts_nodes(cls, value: object) -> object:
        if not isinstance(value, dict) or any(type(count) is not int for count in value.values()):
            raise ValueError("give whole numbers of nodes by type, as in { h200 = 2 }")
        if any(count < 0 for count in value.values()):
            raise ValueError(
                "a count cannot be negative; to take nodes away, name them in `retire`"
            )
        return value

    @field_validator("name")
    @classmethod
    def _is_not_today(cls, name: str) -> str:
        if name.strip().lower() == TODAY:
            raise ValueError(f"every comparison starts with {TODAY!r}, so choose another name")
        return name


Named = TypeVar("Named", Hardware, ScenarioEntry)


def _named_once(entries: tuple[Named, ...]) -> tuple[Named, ...]:
    for name, count in Counter(each.name for each in entries).items():
        if count > 1:
            raise ValueError(f"{count} entries are named {name!r}; give each a name of its own")
    return entries


class ScenarioFile(Section):
    """What `slurmcap compare` reads. The config has the same keys."""

    hardware: Annotated[tuple[Hardware, ...], AfterValidator(_named_once)] = ()
    scenarios: Annotated[tuple[ScenarioEntry, ...], AfterValidator(_named_once)] = ()
