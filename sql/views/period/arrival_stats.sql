-- One row for each group of arrivals, with its rate and burstiness. Null stands for all.
create or replace view arrival_stats as
with streams as (
    select counted_by, stream.pool, stream.job_class, eligible_at, span_at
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
            lag(eligible_at) over (partition by counted_by, pool, job_class, span_at order by eligible_at),
            eligible_at
        ) as gap_seconds
    from streams
),

by_gap as (
    select counted_by, pool, job_class, count(*) as count, cv(gap_seconds) as interarrival_cv
    from gaps
    group by counted_by, pool, job_class
),

by_hour as (
    select
        counted_by, pool, job_class,
        count(*) as hours,
        cv(arrivals) as hourly_cv,
        quantile_cont(arrivals, 0.95) as p95_per_hour
    from hourly_arrivals
    group by counted_by, pool, job_class
)

select
    by_gap.*,
    coalesce(hours, 0) as hours,
    hourly_cv,
    count * 3600 / covered_seconds as mean_per_hour,
    p95_per_hour,
    p95_per_hour / mean_per_hour as peak_ratio
from by_gap
cross join (select sum(covered_seconds) as covered_seconds from covered_spans)
left join by_hour
    on by_hour.counted_by = by_gap.counted_by
    and by_hour.pool is not distinct from by_gap.pool
    and by_hour.job_class is not distinct from by_gap.job_class;
