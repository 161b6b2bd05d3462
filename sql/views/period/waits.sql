-- One row for each attempt that arrived in the period, with its wait beside its tier's promise.
create or replace view waits as
select
    attempt_id,
    resource,
    pool,
    partition_name,
    tier,
    job_class,
    tiers.is_filler,
    user_name,
    week,
    tasks,
    eligible_tasks,
    wait_seconds,
    target_percentile,
    target_seconds,
    not has_run and state = 'PENDING' as is_pending,
    not has_run and state != 'PENDING' as has_left_queue,
    if(has_run, null, queued_seconds) as unserved_seconds,
    -- An attempt that gave up early might still have been served in time, so it says nothing.
    if(unserved_seconds > target_seconds, unserved_seconds, wait_seconds) as counted_seconds,
    counted_seconds <= target_seconds as is_within_target,
    row_number() over (
        partition by resource, submission_id order by started_at nulls last, wait_seconds desc, attempt_id
    ) = 1 as is_first_start
from period_attempts join tiers using (tier)
where is_arrival;
