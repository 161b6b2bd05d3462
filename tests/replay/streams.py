"""Small clusters and job streams for the simulator's tests."""

from slurmcap.cluster.model import make_cluster
from slurmcap.cluster.nodes import amounts, flat_pools, make_nodes, make_requests
from slurmcap.replay import EASY, make_jobs

# Slurm's way of planning, with no delays, so that start times can be worked out on paper.
AT_ONCE = EASY._replace(backfill_plans=500, preempt_seconds=0.0, requeue_hold_seconds=0.0)


def flat(size):
    return make_cluster(flat_pools([size]))


def nodes_of(*gpus, **options):
    return make_nodes(amounts(gpus, 64, 1000), **options)


def jobs_of(*rows, cpus=0, memory_mib=0, nodes=1, node_set=0, reservation=-1, **columns):
    """Each row is (arrival, GPUs, run time), and then the time limit if it is not the run time."""
    at, gpus, seconds, limits = zip(*((*row, row[2])[:4] for row in rows), strict=True)
    requests = make_requests(
        amounts(gpus, cpus, memory_mib), nodes=nodes, node_set=node_set, reservation=reservation
    )
    return make_jobs(requests, at, seconds, limits, **columns)
