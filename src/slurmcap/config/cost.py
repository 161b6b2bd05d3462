"""What hardware costs. Every amount is for one GPU, or for one CPU where those are measured."""

from typing import Self

from pydantic import Field, model_validator

from slurmcap.config.values import Name, Patterns, Section


class Prices(Section):
    gpu_hour: float | None = Field(None, ge=0)
    cpu_hour: float | None = Field(None, ge=0)
    spot_hour: float | None = Field(None, ge=0)
    purchase: float | None = Field(None, ge=0)  # giving it says that the hardware is owned
    life_years: float | None = Field(None, gt=0)
    running_per_year: float | None = Field(None, ge=0)
    lead_weeks: float | None = Field(None, ge=0, le=520)
    watts: float | None = Field(None, ge=0)


class PoolPrices(Prices):
    """Whatever it leaves out comes from [cost]."""

    pool: Patterns = Field(min_length=1)


class Cost(Prices):
    currency: Name = "$"
    pools: tuple[PoolPrices, ...] = ()

    def over(self, own: Prices) -> Prices:
        given = {name: getattr(own, name) for name in Prices.model_fields}
        return Prices(**{k: getattr(self, k) if v is None else v for k, v in given.items()})

    @model_validator(mode="after")
    def _owning_is_priced_in_full(self) -> Self:
        for prices in (self.over(self), *map(self.over, self.pools)):
            if prices.purchase is not None and None in (prices.life_years, prices.running_per_year):
                raise ValueError("`purchase` needs `life_years` and `running_per_year` beside it")
        return self
