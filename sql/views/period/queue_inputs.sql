-- One row for each pool and each tier in it, with what the formulas need. Null stands for all but filler.
create or replace view queue_inputs as
with served as (
    select
        *,
        seconds_between(
            lag(eligible_at) over (partition by resource, pool, span_at order by eligible_at, attempt_id),
            eligible_at
        ) as gap_seconds
    from served_arrivals
)

select
    resource,
    pool,
    tier,
    count(*) as count,
    count(*) * 3600 / any_value(seconds) as mean_per_hour,
    if(tier is null, cv(gap_seconds), null) as interarrival_cv,
    avg(run_seconds) as mean_run_seconds,
    cv(run_seconds) as run_cv,
    avg(size * run_seconds) as mean_work_seconds,
    cv(size * run_seconds) as work_cv,
    sum(size * run_seconds) / sum(run_seconds) as mean_size,
    avg((job_class = 'interactive')::int) as interactive_share,
    avg(wait_seconds) as mean_seconds,
    quantile_cont(wait_seconds, 0.95) as p95_seconds
from served
join (select resource, sum(covered_seconds) as seconds from arrival_spans group by all) using (resource)
group by resource, pool, rollup (tier);
