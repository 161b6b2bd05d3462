"""The recorded schedule as one value."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from slurmcap.cluster.arrays import Bools, Floats, Ints, bools, floats, ints, offsets
from slurmcap.cluster.model import Cluster
from slurmcap.cluster.nodes import CPU, GPU, Requests
from slurmcap.cluster.settings import SlurmSettings
from slurmcap.config import Resource

# Each resource's place in an amount.
PLACES: dict[Resource, int] = {"gpu": GPU, "cpu": CPU}


@dataclass(frozen=True)
class Recorded:
    """One period of one cluster. Row j of `attempts` is job j of `requests`.

    `attempts` has the columns of the view `recorded_attempts`, in order of arrival, with times as
    seconds since the epoch: GPU jobs and CPU jobs together, as `resource` says. Beside the period's
    own (`is_arrival`) it holds those that were already queued or running, and those that came while
    the period's last were waiting (`is_later`). Where jobs share GPUs, requests and nodes count
    equal parts of them, each `gpu_fraction` of a whole one.

    A node with GPUs is in a pool of GPUs, and any other in a pool of CPUs. Either every node is
    known, or each row of `cluster.nodes` is a whole pool (`is_flat`), and then each request is for
    one such row and for its own resource alone.
    """

    cluster: Cluster
    node_names: list[str]  # empty text for a flat pool, or a node known only from the capacity
    pool_names: list[str]  # what `cluster.nodes.pool` refers to
    pool_resources: list[Resource]  # a name can stand for a pool of each
    reservation_names: list[str]  # what `requests.reservation` refers to
    has_inferred_nodes: bool  # some nodes' sizes are the most that was seen running on them
    attempts: pl.DataFrame
    requests: Requests
    ran_on: Ints  # (slot): see `first_slot`; NONE if it never ran, or nobody knows where
    from_at: float
    to_at: float
    settings: SlurmSettings = field(default_factory=SlurmSettings)  # as loaded

    @property
    def is_flat(self) -> bool:
        return bool(self.cluster.nodes.is_flat.any())

    @property
    def resources(self) -> Ints:
        """GPU or CPU, for each attempt."""
        return ints(np.where((self.attempts["resource"] == "gpu").to_numpy(), GPU, CPU))

    @property
    def widths(self) -> Ints:
        """How much each attempt asks for of its own resource."""
        return ints(self.requests.total[np.arange(self.attempts.height), self.resources])

    @property
    def first_slot(self) -> Ints:
        """Attempt j ran on the nodes ran_on[first_slot[j] : first_slot[j + 1]]."""
        return offsets(self.requests.nodes)

    def numbers(self, column: str) -> Floats:
        """A column of `attempts`, with NaN for unknown."""
        return floats(self.attempts[column].cast(pl.Float64).fill_null(np.nan).to_numpy())

    def flags(self, column: str) -> Bools:
        return bools(self.attempts[column].fill_null(False).to_numpy())
