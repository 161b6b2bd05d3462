-- One row for each group of arrivals, with its rate and burstiness. Null stands for all.
create or replace view arrival_stats as
with by_gap as (
    select
        resource, counted_by, pool, job_class,
        sum(arrivals)::bigint as count,
        cv_of_sums(sum(gaps), sum(total_gap_seconds), sum(squared_gap_seconds)) as interarrival_cv
    from arrival_gaps
    group by resource, counted_by, pool, job_class
),

by_hour as (
    select
        resource, counted_by, pool, job_class,
        count(*) as hours,
        cv(arrivals) as hourly_cv,
        quantile_cont(arrivals, 0.95) as p95_per_hour
    from hourly_arrivals
    group by resource, counted_by, pool, job_class
)

select
    by_gap.*,
    coalesce(hours, 0) as hours,
    hourly_cv,
    count * 3600 / covered_seconds as mean_per_hour,
    p95_per_hour,
    p95_per_hour / mean_per_hour as peak_ratio
from by_gap
join (select resource, sum(covered_seconds) as covered_seconds from arrival_spans group by all) using (resource)
left join by_hour
    on by_hour.resource = by_gap.resource
    and by_hour.counted_by = by_gap.counted_by
    and by_hour.pool is not distinct from by_gap.pool
    and by_hour.job_class is not distinct from by_gap.job_class;
