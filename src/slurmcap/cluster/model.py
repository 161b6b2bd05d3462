"""A cluster over a period: its nodes, and when they could not be used."""

from typing import NamedTuple

from slurmcap.cluster.calendar import Outages, Reservations, make_outages, make_reservations
from slurmcap.cluster.nodes import Nodes


class Cluster(NamedTuple):
    nodes: Nodes
    outages: Outages
    reservations: Reservations


def make_cluster(
    nodes: Nodes, outages: Outages | None = None, reservations: Reservations | None = None
) -> Cluster:
    return Cluster(nodes, outages or make_outages(nodes), reservations or make_reservations(nodes))
