-- One row for each week and each tier, job class or pool, with its waits. Null stands for all but filler.
create or replace view weekly_waits as
with grouped as (
    select
        pool,
        tier,
        job_class,
        week,
        count(*) as count,
        avg(wait_seconds) as mean_seconds,
        avg(is_within_target::int) as within_target_share,
        list_sort(list(wait_seconds)) as sorted
    from waits
    where wait_seconds is not null
    group by week, is_filler, rollup (pool), grouping sets ((), tier, job_class)
    having tier is not null or not is_filler
)

select
    grouped.* exclude (sorted),
    percentile(sorted, 50) as p50_seconds,
    percentile(sorted, 95) as p95_seconds,
    percentile(sorted, 99) as p99_seconds,
    percentile(sorted, target_percentile) as achieved_seconds,
    achieved_seconds <= target_seconds as is_met
from grouped left join tiers using (tier);
