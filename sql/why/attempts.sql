-- One row for each attempt with this id, or of the array or heterogeneous job that has it.
select
    * exclude (cluster),
    sum(queued_seconds) over (partition by first_attempt_id) as job_queued_seconds,
    min(submitted_at) over (partition by first_attempt_id) as first_submitted_at
from job_attempts
where cluster = $cluster
    and (
        job_id = $job_id
        or job_id_raw::varchar = $job_id
        or starts_with(job_id, $job_id || '_')
        or starts_with(job_id, $job_id || '+')
    )
order by submitted_at, attempt_id;
