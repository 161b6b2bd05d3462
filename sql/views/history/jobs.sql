-- One row for each job, array task or heterogeneous component, over all of its attempts.
create or replace view jobs as
select
    cluster,
    arg_max(
        columns('^(job_id|job_id_raw|tasks|name|user_name|account|partition_name|qos|tier|job_class|pool|gpus)$'),
        submitted_at
    ),
    arg_max_null(state, submitted_at) as state,
    count(*) filter (not is_continuation) as attempts,
    min(submitted_at) as submitted_at,
    min(started_at) as started_at,
    arg_max_null(ended_at, submitted_at) as ended_at,
    sum(queued_seconds) as queued_seconds,
    sum(gpu_seconds) as gpu_seconds,
    sum(cpu_seconds) as cpu_seconds,
    sum(gpu_hours) as gpu_hours,
    sum(cpu_hours) as cpu_hours,
    first_attempt_id,
    arg_max(user_name, submitted_at) as "user"
from job_attempts
group by cluster, first_attempt_id;
