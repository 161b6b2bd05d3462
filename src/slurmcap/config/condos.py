"""Nodes that a group owns."""

from typing import Self

from pydantic import Field, model_validator

from slurmcap.config.values import Name, Patterns, Section


class Condo(Section):
    """Partitions that are one group's, whatever Slurm's own settings suggest."""

    name: Name
    partition: Patterns = Field(min_length=1)
    accounts: Patterns = ()  # the owner's; by default those that may run there, or have
    centre_buys: bool = False  # whether a long queue there is the centre's to buy for
    shared: bool = False  # it only looks like a condo, and nobody owns it

    @model_validator(mode="after")
    def _shared_has_no_owner(self) -> Self:
        if self.shared and self.accounts:
            raise ValueError("a shared partition has no owner; remove `accounts` or `shared`")
        return self
