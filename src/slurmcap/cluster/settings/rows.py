"""One setting: where it is set, its value, how that is known, and when it held."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

Place = Literal["conf", "partition", "qos", "association", "observed"]
Source = Literal["loaded", "inferred", "assumed", "proposed"]
Value = float | bool | str | tuple[str, ...]


class Kind(NamedTuple):
    """The jobs of one tier, QOS and partition, which the scheduler treats alike."""

    tier: str = ""
    qos: str | None = None
    partition_name: str | None = None  # a job that has not started can name several: "a,b"


class Owner(NamedTuple):
    """slurm.conf, or one partition, QOS or association.

    The schedule shows whose jobs a rule held for, and not where it was set. So an inferred row can
    name more or less than Slurm would: `Owner("qos", partition="gpu")` is the QOS of that
    partition's jobs, whichever it is. None is any, and empty text is jobs that name none.
    """

    place: Place
    qos: str | None = None
    partition: str | None = None
    account: str | None = None
    user: str | None = None
    tier: str | None = None


CONF, OBSERVED = Owner("conf"), Owner("observed")


class Key(NamedTuple):
    owner: Owner
    name: str
    tres: str = ""


@dataclass(frozen=True)
class Setting:
    """Memory is in MiB, and times in seconds but for GrpTRESRunMins, whatever Slurm prints."""

    owner: Owner
    name: str
    value: Value
    tres: str = ""  # a list such as GrpTRES is one row for each of its entries: "gres/gpu"
    source: Source = "proposed"
    since: float = -math.inf  # in seconds since the epoch
    until: float = math.inf

    @property
    def key(self) -> Key:
        return Key(self.owner, self.name, self.tres)

    @property
    def is_inferred(self) -> bool:
        return self.source == "inferred"

    @property
    def number(self) -> float:
        """As a limit, a list such as AllowAccounts is 0: those that it bars may run nothing."""
        return 0 if isinstance(self.value, tuple) else float(self.value)

    def holds_at(self, moment: float) -> bool:
        """Infinity is today."""
        return self.since <= moment < self.until or moment == self.until == math.inf
