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
class NodeType:
    """A row of identical nodes, named after their GPUs if they have any."""

    name: str
    nodes: int
    gpus: int
    cpus: int
    memory_gib: int

    @property
    def hosts(self) -> list[str]:
        return [f"{self.name}-{number:02}" for number in range(1, self.nodes + 1)]


H100 = NodeType("h100", nodes=10, gpus=8, cpus=112, memory_gib=2000)
A100 = NodeType("a100", nodes=4, gpus=8, cpus=64, memory_gib=1000)
V100 = NodeType("v100", nodes=4, gpus=4, cpus=32, memory_gib=500)
L40S = NodeType("l40s", nodes=3, gpus=4, cpus=64, memory_gib=500)
CPU = NodeType("cpu", nodes=6, gpus=0, cpus=128, memory_gib=1000)
NODE_TYPES = (H100, A100, V100, L40S, CPU)
HOSTS = [host for kind in NODE_TYPES for host in kind.hosts]
HOST_TYPE = [kind for kind in NODE_TYPES for _ in kind.hosts]
BAD_HOST = "h100-07"
MAX_DAYS = 7
BILLING_PER_GPU = 32  # a CPU counts as 1


@dataclass(frozen=True)
class Partition:
    name: str
    node_types: tuple[NodeType, ...]
    owner: str | None = None  # the only account that may use it
    priority_tier: int = 10


PARTITIONS = (
    Partition("gpu", (A100, V100)),
    Partition("train", (H100,)),
    Partition("cpu", (CPU,)),
    Partition("genomics", (L40S,), owner="genomics"),
    Partition("preempt", NODE_TYPES, priority_tier=1),
)
# Where a job may run: in its partition, on the type of GPU that it names, or on any.
NODE_SETS = [(each, kind) for each in PARTITIONS for kind in (None, *each.node_types)]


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
    Qos("owner", 50, preempts=("scavenger",)),
    Qos("normal", 10, preempts=("scavenger",), gpus_per_user=32),
    Qos("scavenger", 1, exempt_seconds=5 * MINUTE),
)
QOS_NAMES = [qos.name for qos in QOSES]


DEPARTMENT_SHARES = {"computing": 40, "engineering": 20, "biology": 20, "social": 5, "services": 15}


@dataclass(frozen=True)
class Account:
    name: str
    department: str
    shares: int
    users: range
    # How much of what its jobs hold they typically keep busy.
    cpu_use: float = 0.75
    gpu_use: float = 0.9


ACCOUNTS = (
    Account("language", "computing", 4, range(1, 7)),
    Account("vision", "computing", 3, range(7, 13)),
    Account("agents", "computing", 2, range(13, 17)),
    Account("robotics", "engineering", 1, range(17, 22)),
    Account("fluids", "engineering", 1, range(22, 26), cpu_use=0.9),
    Account("genomics", "biology", 1, range(26, 31)),
    Account("imaging", "biology", 1, range(31, 35), gpu_use=0.07),
    Account("economics", "social", 1, range(35, 38), cpu_use=0.06),
    Account("chatbot", "services", 4, range(38, 41)),
    Account("teaching", "services", 1, range(41, 47)),
)

POLICY = Policy(weight_qos=100_000, weight_fair_share=5_000, weight_age=5_000, weight_size=2_000)


def user_name(user: int) -> str:
    return f"u{user:02}"


def billing(cpus: int, gpus: int) -> int:
    return cpus + BILLING_PER_GPU * gpus


def nodes() -> Nodes:
    capacity = amounts(
        [each.gpus for each in HOST_TYPE],
        [each.cpus for each in HOST_TYPE],
        [each.memory_gib * 1024 for each in HOST_TYPE],
    )
    sets = [
        [each in partition.node_types and named in (None, each) for each in HOST_TYPE]
        for partition, named in NODE_SETS
    ]
    return make_nodes(capacity, pool=[NODE_TYPES.index(each) for each in HOST_TYPE], sets=sets)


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
