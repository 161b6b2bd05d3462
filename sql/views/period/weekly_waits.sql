-- One row for each week and each tier, job class or pool, with its waits. Null stands for all but filler.
create or replace view weekly_waits as
with grouped as (
    select
        resource,
        pool,
        tier,
        job_class,
        week,
        count(wait_seconds) as count,
        avg(wait_seconds) as mean_seconds,
        sum(eligible_tasks * is_within_target::int) / sum(eligible_tasks) filter (is_within_target is not null)
            as within_target_share,
        quantile_cont(wait_seconds, 0.5) as p50_seconds,
        quantile_cont(wait_seconds, 0.95) as p95_seconds,
        quantile_cont(wait_seconds, 0.99) as p99_seconds
    from waits
    where counted_seconds is not null
    group by resource, week, is_filler, rollup (pool), grouping sets ((), tier, job_class)
    having tier is not null or (not is_filler and count(wait_seconds) > 0)
)

select grouped.*, achieved_seconds, is_met
from grouped left join achieved_waits as achieved
    on achieved.resource = grouped.resource and achieved.tier = grouped.tier and achieved.week = grouped.week
    and achieved.pool is not distinct from grouped.pool;
