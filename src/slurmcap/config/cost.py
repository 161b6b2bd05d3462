"""What hardware costs."""

from pydantic import Field

from slurmcap.config.values import Section


class Cost(Section):
    gpu_hour: float | None = Field(None, ge=0)
    cpu_hour: float | None = Field(None, ge=0)
