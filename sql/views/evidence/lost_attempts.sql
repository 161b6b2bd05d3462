-- One row for each pool in which sacct shows requeued jobs without their earlier attempts, as it does without --duplicates.
create or replace view lost_attempts as
with numbered as (
    select
        resource, pool, size, submitted_at, held_seconds, restarts, time_limit_seconds, run_seconds,
        -- An array's tasks get their raw ids late, but the array's own is given at its submission.
        try_cast(regexp_extract(job_id, '^\d+') as bigint) as given_id,
        submitted_at = min(submitted_at) over (partition by coalesce(job_id_raw::varchar, job_id))
            as is_first_seen,
        min(ended_at) over () as first_end_at
    from period_attempts
    where origin = 'sacct'
),

submissions as (
    select given_id, min(submitted_at) as first_at from numbered group by given_id
),

-- Ids are given in order of submission, so the next ones tell by when a job was first submitted.
-- Where the ids started again, the neighbours disagree among themselves and tell nothing.
dated as (
    select
        given_id,
        case
            when min(first_at) over next_ids >= min(first_at) over previous_ids
                and given_id < max(given_id) over previous_submissions
                then least(first_at, min(first_at) over next_ids)
            else first_at
        end as first_by_at
    from submissions
    window
        next_ids as (order by given_id rows between 1 following and 3 following),
        previous_ids as (order by given_id rows between 3 preceding and 1 preceding),
        previous_submissions as (order by first_at, given_id rows between 10 preceding and 1 preceding)
),

requeued as (
    select
        *,
        seconds_between(first_by_at, submitted_at) as late_seconds,
        -- A requeue sets a new submit time, and holds the job for a moment.
        late_seconds > 60 and held_seconds is distinct from 0 as is_out_of_order
    from numbered left join dated using (given_id)
    -- An attempt that ended before the export's window is rightly absent.
    where is_first_seen and submitted_at > first_end_at and (is_out_of_order or restarts > 0)
)

select
    resource,
    pool,
    count(*) as requeued_jobs,
    coalesce(sum(size * if(
        is_out_of_order, late_seconds, restarts * coalesce(time_limit_seconds, run_seconds)
    )), 0) / 3600 as most_lost_hours
from requeued
group by resource, pool;
