-- One row for each measure and fully covered week of the period and the three quarters before it. Weeks count from a quarter's first day.
create or replace view weekly_measures as
with numbered as (
    select
        quarters.*,
        timezone,
        unnest(range(ceil(seconds_between(quarters.from_at, quarters.to_at) / 604800)::int)) as number
    from compared_quarters as quarters cross join period
),

blocks as (
    select
        cluster,
        quarters_back,
        to_at,
        timezone(timezone, from_at)::date + 7 * number::int as week,
        timezone(timezone, week::timestamp) as since_at,
        timezone(timezone, (week + 7)::timestamp) as until_at
    from numbered
),

weeks as materialized (
    select quarters_back, week, since_at, until_at
    from blocks join counted_spans as coverage using (cluster)
    where until_at <= blocks.to_at
    group by all
    having sum(shared_seconds(since_at, until_at, coverage.from_at, coverage.to_at))
        >= 0.95 * seconds_between(since_at, until_at)
),

arrived as materialized (
    select
        recent_attempts.*,
        week,
        size * if(has_run, seconds_between(used_from_at, used_until_at), 0) / 3600 as resource_hours,
        state not in ('PENDING', 'RUNNING', 'SUSPENDED', 'REQUEUED', 'RESIZING') as has_ended,
        floor(seconds_between(since_at, eligible_at) / 3600) as hour
    from recent_attempts asof join weeks on eligible_at >= since_at
    where eligible_at < until_at
),

bursts as (
    -- From the sum of squares, so that hours with no arrivals count.
    select week, sqrt(greatest(168 * sum(arrivals ** 2) / sum(arrivals) ** 2 - 1, 0)) as hourly_cv
    from (select week, hour, count(*) as arrivals from arrived group by all)
    group by week
),

summed as (
    select
        week,
        sum(resource_hours) as demand_hours,
        count(*) as arrivals,
        avg(size) as mean_size,
        median(run_seconds) as p50_run_seconds,
        coalesce(sum(resource_hours) filter (nodes > 1), 0)
            / nullif(sum(resource_hours) filter (nodes > 0), 0) as multi_node_share,
        quantile_cont(queued_seconds, 0.95) as p95_queued_seconds,
        avg((state in ('FAILED', 'OUT_OF_MEMORY'))::int) filter (has_ended) as job_failure_share,
        avg((state in ('NODE_FAIL', 'BOOT_FAIL'))::int) filter (has_ended) as cluster_failure_share
    from arrived
    group by week
),

wide as (
    select
        quarters_back,
        weeks.week,
        if(arrivals is null, 0, demand_hours)::double as demand_hours,
        coalesce(arrivals, 0)::double as arrivals,
        hourly_cv,
        summed.* exclude (week, demand_hours, arrivals)
    from weeks left join summed using (week) left join bursts using (week)
)

select quarters_back, week, measure, value
from wide unpivot (
    value for measure in (
        demand_hours, arrivals, hourly_cv, mean_size, p50_run_seconds, multi_node_share,
        p95_queued_seconds, job_failure_share, cluster_failure_share
    )
);
