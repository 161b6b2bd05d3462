"""The imaginary site: its hardware, its people and its scheduler's settings."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from slurmcap.cluster.nodes import Nodes, amounts, make_nodes
from slurmcap.replay import Policy, Tier
from slurmcap.units import MINUTE

CLUSTER = "synthetic-demo"
SLURM_VERSION = "25.11.7"
ZONE = ZoneInfo("America/New_York")

# Jobs begin well before the export does, so that it opens on a busy cluster.
OPENED_AT = datetime(2025, 12, 15, tzinfo=ZONE).timestamp()
EXPORTED_FROM = datetime(2025, 12, 28, tzinfo=ZONE).timestamp()
EXPORTED_AT = datetime(2026, 10, 6, 15, 30, tzinfo=ZONE).timestamp()


@dataclass(frozen=True)
class Partition:
    """A row of identical nodes. A GPU partition is named after its GPUs."""

    name: str
    nodes: int
    gpus: int
    cpus: int
    memory_gib: int

    @property
    def hosts(self) -> list[str]:
        return [f"{self.name}-{number:02}" for number in range(1, self.nodes + 1)]


PARTITIONS = (
    Partition("h100", nodes=32, gpus=8, cpus=112, memory_gib=2000),
    Partition("a100", nodes=16, gpus=8, cpus=64, memory_gib=1000),
    Partition("cpu", nodes=4, gpus=0, cpus=128, memory_gib=1000),
)
HOSTS = [host for partition in PARTITIONS for host in partition.hosts]
HOST_PARTITION = [partition for partition in PARTITIONS for _ in partition.hosts]
BAD_HOST = "h100-19"
MAX_DAYS = 7


@dataclass(frozen=True)
class Qos:
    name: str
    priority: int
    preempts: tuple[str, ...] = ()
    exempt_seconds: int = 0
    gpus_per_user: int | None = None


QOSES = (
    Qos("serving", 100, preempts=("normal", "scavenger")),
    Qos("deadline", 50, preempts=("scavenger",)),
    Qos("normal", 10, preempts=("scavenger",), gpus_per_user=48),
    Qos("scavenger", 1, exempt_seconds=5 * MINUTE),
)
QOS_NAMES = [qos.name for qos in QOSES]


@dataclass(frozen=True)
class Account:
    name: str
    shares: int
    users: range


ACCOUNTS = (
    Account("language", 35, range(1, 11)),
    Account("vision", 20, range(11, 20)),
    Account("robotics", 15, range(20, 27)),
    Account("biology", 10, range(27, 34)),
    Account("product", 15, range(34, 39)),
    Account("interns", 5, range(39, 43)),
)

POLICY = Policy(weight_qos=100_000, weight_fair_share=5_000, weight_age=5_000, weight_size=2_000)


def user_name(user: int) -> str:
    return f"u{user:02}"


def nodes() -> Nodes:
    """Each partition is a pool and a node set."""
    capacity = amounts(
        [each.gpus for each in HOST_PARTITION],
        [each.cpus for each in HOST_PARTITION],
        [each.memory_gib * 1024 for each in HOST_PARTITION],
    )
    return make_nodes(capacity, pool=[PARTITIONS.index(each) for each in HOST_PARTITION])


def tiers() -> list[Tier]:
    """Two for each QOS: its batch jobs, then its sessions, which Slurm cannot requeue."""
    return [
        Tier(
            preempts=tuple(tier_of(name, kind) for name in qos.preempts for kind in (False, True)),
            exempt_seconds=qos.exempt_seconds,
            requeues=not is_interactive,
        )
        for qos in QOSES
        for is_interactive in (False, True)
    ]


def tier_of(qos: str, is_interactive: bool) -> int:
    return 2 * QOS_NAMES.index(qos) + is_interactive
