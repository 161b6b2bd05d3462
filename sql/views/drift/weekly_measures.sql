-- One row for each resource, measure and week, fully covered and in service, of the period and the three quarters before it. Weeks count from a quarter's first day.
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
        quarters_back,
        to_at,
        timezone(timezone, from_at)::date + 7 * number::int as week,
        timezone(timezone, week::timestamp) as since_at,
        timezone(timezone, (week + 7)::timestamp) as until_at
    from numbered
),

weeks as materialized (
    select resource, quarters_back, week, since_at, until_at
    from blocks cross join service_spans as coverage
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
    from recent_attempts asof join weeks on weeks.resource = recent_attempts.resource and eligible_at >= since_at
    where eligible_at < until_at
),

bursts as (
    -- From the sum of squares, so that hours with no arrivals count.
    select resource, week, cv_of_sums(168, sum(arrivals), sum(arrivals ** 2)) as hourly_cv
    from (select resource, week, hour, sum(tasks) as arrivals from arrived group by all)
    group by resource, week
),

summed as (
    select
        resource,
        week,
        sum(resource_hours) as demand_hours,
        sum(tasks) as arrivals,
        sum(size * tasks) / sum(tasks) filter (size is not null) as mean_size,
        median(run_seconds) as p50_run_seconds,
        coalesce(sum(resource_hours) filter (nodes > 1), 0)
            / nullif(sum(resource_hours) filter (nodes > 0), 0) as multi_node_share,
        sum((state in ('FAILED', 'OUT_OF_MEMORY'))::int * tasks) / sum(tasks) filter (has_ended)
            as job_failure_share,
        sum((state in ('NODE_FAIL', 'BOOT_FAIL'))::int * tasks) / sum(tasks) filter (has_ended)
            as cluster_failure_share
    from arrived
    group by resource, week
),

-- A percentile over tasks, interpolated between the two on either side of its rank.
queued as (
    select
        resource,
        week,
        any_value(rank) % 1 as fraction,
        (1 - fraction) * min(queued_seconds) filter (tasks_so_far > floor(rank))
            + fraction * min(queued_seconds) filter (tasks_so_far > ceil(rank)) as p95_queued_seconds
    from (
        select
            resource,
            week,
            queued_seconds,
            sum(eligible_tasks) over (partition by resource, week order by queued_seconds) as tasks_so_far,
            0.95::double * (sum(eligible_tasks) over (partition by resource, week) - 1) as rank
        from arrived
        where queued_seconds is not null
    )
    group by resource, week
),

wide as (
    select
        weeks.resource,
        quarters_back,
        weeks.week,
        if(arrivals is null, 0, demand_hours)::double as demand_hours,
        coalesce(arrivals, 0)::double as arrivals,
        hourly_cv,
        p95_queued_seconds,
        summed.* exclude (resource, week, demand_hours, arrivals)
    from weeks
    left join summed using (resource, week)
    left join bursts using (resource, week)
    left join queued using (resource, week)
)

select resource, quarters_back, week, measure, value
from wide unpivot (
    value for measure in (
        demand_hours, arrivals, hourly_cv, mean_size, p50_run_seconds, multi_node_share,
        p95_queued_seconds, job_failure_share, cluster_failure_share
    )
);
