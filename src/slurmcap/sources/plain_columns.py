"""The names that sites give to the columns of a table of jobs."""

import difflib
from collections.abc import Sequence

from slurmcap.errors import SlurmcapError
from slurmcap.sources.reading import ReadOptions
from slurmcap.sources.table import plain_name

# Our name, then others for it, best first. Case and punctuation do not count.
_SPELLINGS = """
submitted_at submit_time submit submitted submission_time time_submit submit_date submit_ts
    arrival_time arrived_at arrival queued_at created_at
eligible_at eligible_time eligible time_eligible
started_at start_time start started time_start start_date start_ts
ended_at end_time end ended time_end end_date end_ts finished_at finish_time completed_at
run_seconds runtime_seconds runtime runtime_s runtime_sec duration_seconds duration duration_s
    duration_sec elapsed_seconds elapsed_raw elapsed elapsed_time wallclock_used walltime_used
run_minutes runtime_minutes runtime_min duration_minutes duration_min elapsed_minutes
run_hours runtime_hours runtime_h duration_hours duration_h elapsed_hours
wait_seconds wait_time wait queue_seconds queue_wait
held_seconds
suspended_seconds suspended
time_limit_seconds wallclock_req walltime_req requested_seconds
time_limit_minutes timelimit_raw
time_limit
gpus gpus_needed gpu_count num_gpus n_gpus gpu_num num_gpu gpu alloc_gpus gpus_alloc gpus_used
requested_gpus gpus_req gpus_requested req_gpus
gpu_type gpu_model
gpu_fraction
gpu_shards shards
mps_count
requested_gpu_type
alloc_tres tres_alloc tres alloc_gres gres_alloc
requested_gres req_gres gres_req gres
cpus ncpus num_cpus cpu_count cpu_num alloc_cpus cpus_alloc cpus_needed cores num_cores processors
    cpus_req req_cpus processors_req
nodes nnodes num_nodes node_count node_num alloc_nodes nodes_alloc nodes_req req_nodes
memory_mib memory_mb mem_mb mem_req
memory_gib memory_gb mem_gb
cluster cluster_name
job_id id_job id job
job_id_raw
tasks
name job_name
user_name user user_id
account project account_name
partition_name partition
qos
state job_state status
exit_code
has_run
is_interactive interactive
is_backfilled backfilled
node_list
constraints
reservation
reason
priority
restarts
failed_node
used_cpu_seconds
peak_memory_mib
gpu_busy_share
tier
job_class class
pool
"""
SPELLINGS = {
    names[0]: [name.replace("_", "") for name in names]
    for names in map(str.split, _SPELLINGS.strip().replace("\n    ", " ").split("\n"))
}
_OURS = {spelling: ours for ours, spellings in SPELLINGS.items() for spelling in spellings}


def letters_of(name: str) -> str:
    return plain_name(name).replace("_", "")


def our_name(name: str) -> str | None:
    return _OURS.get(letters_of(name))


def rename(names: Sequence[str], options: ReadOptions) -> tuple[str, ...]:
    """Our name for each of a file's columns, or an empty one for a column that is not read."""
    theirs = [letters_of(name) for name in names]
    ours = [""] * len(names)
    mapped = [(_check_ours(key), [letters_of(name)]) for key, name in options.columns.items()]
    for name, spellings in [*mapped, *SPELLINGS.items()]:
        found = [theirs.index(spelling) for spelling in spellings if spelling in theirs]
        free = [index for index in found if not ours[index]]
        if free and not {name, *_same_quantity(name)} & set(ours):
            ours[free[0]] = name
    return tuple(ours)


def _same_quantity(name: str) -> list[str]:
    prefixes = [prefix for prefix in ("run_", "time_limit", "memory_") if name.startswith(prefix)]
    return [other for other in SPELLINGS if other.startswith(tuple(prefixes))]


def _check_ours(key: str) -> str:
    if ours := our_name(key):
        return ours
    example = [*difflib.get_close_matches(key, SPELLINGS, n=1), "gpus"][0]
    raise SlurmcapError(
        f'[csv.columns] in the config names "{key}", which is not a column that slurmcap reads. '
        f'Write ours on the left and the file\'s on the right: {example} = "its name".'
    )
