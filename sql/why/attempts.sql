-- One row for each attempt with one of these ids, or of an array or heterogeneous job that has one.
-- The tasks of an array that have not started share a row, so those of $arrays come too.
select
    * exclude (cluster),
    [job_id, job_id_raw::varchar, regexp_extract(job_id, '^([^_+]+)[_+]', 1)] as ids,
    sum(queued_seconds) over (partition by first_attempt_id) as job_queued_seconds,
    min(submitted_at) over (partition by first_attempt_id) as first_submitted_at
from job_attempts
where cluster = $cluster
    and (list_has_any(ids, $job_ids) or (contains(job_id, '[') and list_has_any(ids, $arrays)))
order by submitted_at, attempt_id;
