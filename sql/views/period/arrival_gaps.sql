-- One row for each group of arrivals and hour with any, with the gaps that end in that hour. Null stands for all.
create or replace view arrival_gaps as
with streams as (
    select resource, counted_by, stream.pool, stream.job_class, eligible_at, hour_at, span_at, tasks
    from (
        select
            *,
            unnest([
                {pool: null, job_class: null}, {pool: pool, job_class: null},
                {pool: null, job_class: job_class}, {pool: pool, job_class: job_class}
            ]) as stream
        from arrivals
    )
),

-- The time across a gap in the data is not a gap between arrivals.
gaps as (
    select
        *,
        seconds_between(
            lag(eligible_at)
                over (partition by resource, counted_by, pool, job_class, span_at order by eligible_at),
            eligible_at
        ) as gap_seconds
    from streams
)

select
    resource,
    counted_by,
    pool,
    job_class,
    hour_at,
    sum(tasks)::bigint as arrivals,
    -- The tasks of a waiting array are one row, and arrive with no time between them.
    (count(gap_seconds) + sum(tasks - 1))::bigint as gaps,
    coalesce(sum(gap_seconds), 0) as total_gap_seconds,
    coalesce(sum(gap_seconds ** 2), 0) as squared_gap_seconds
from gaps
group by all;
