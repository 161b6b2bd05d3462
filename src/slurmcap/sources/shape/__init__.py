"""The cluster's shape: its nodes, capacity, outages, limits and policy, and sreport's totals."""

from slurmcap.sources.shape import (
    capacity,
    events,
    nodes,
    partitions,
    policy,
    reservations,
    settings,
    sreport,
)

# scontrol's blocks come before slurm.conf, whose lines start with the same keys.
READERS = (
    sreport.READER,
    events.READER,
    *reservations.READERS,
    policy.QOS_READER,
    policy.ASSOCIATION_READER,
    *nodes.READERS,
    partitions.READER,
    *settings.READERS,
    capacity.READER,
)
