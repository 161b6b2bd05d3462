-- What happened to one job, or to all tasks of one array?
-- $id
select
    cluster, job_id, name, user_name, tier, state, exit_code, submitted_at, held_seconds,
    queued_seconds, run_seconds, gpus, cpus, node_list
from attempts
where $id::varchar in (job_id, job_id_raw::varchar, regexp_extract(job_id, '^\d+'))
order by submitted_at, job_id_raw;
