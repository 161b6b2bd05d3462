"""The whole of slurmcap.toml."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from slurmcap.config.condos import Condo
from slurmcap.config.cost import Cost
from slurmcap.config.history import Capacity, Collect, Csv, Quality, Rule, Tier
from slurmcap.config.mail import Mail
from slurmcap.config.plan import Planning
from slurmcap.config.review import Review
from slurmcap.config.scenarios import ScenarioFile
from slurmcap.config.schedule import Schedule
from slurmcap.config.serving import Workloads
from slurmcap.config.statements import Statements
from slurmcap.config.usage import Group, Rate, by_precedence
from slurmcap.config.values import ConfigPath, Resource, Section, Target, check_timezone
from slurmcap.private_files import Readers


class Machine(Section):
    """How much of a shared login node to take."""

    threads: int = Field(4, ge=1)
    memory_gib: float = Field(2, ge=0.25)


class Config(ScenarioFile):
    timezone: Annotated[str, AfterValidator(check_timezone)] | None = None
    resource: Resource | None = None
    first_month: int = Field(1, ge=1, le=12)
    archive: ConfigPath = Field(Path("slurmcap-archive"), validate_default=True)
    readable_by: Readers = "owner"
    tiers: tuple[Tier, ...] = ()
    classes: tuple[Rule, ...] = ()
    pools: tuple[Rule, ...] = ()
    capacity: tuple[Capacity, ...] = ()
    groups: tuple[Group, ...] = ()
    condos: tuple[Condo, ...] = ()
    rates: Annotated[tuple[Rate, ...], AfterValidator(by_precedence)] = ()
    csv: Csv = Csv()
    collect: Collect = Collect()
    quality: Quality = Quality()
    review: Review = Review()
    cost: Cost = Cost()
    plan: Planning = Planning()
    serving: Workloads = ()
    mail: Mail = Mail()
    statements: Statements = Statements()
    schedule: Schedule = Schedule()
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
