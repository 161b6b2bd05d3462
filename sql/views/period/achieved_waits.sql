-- One row for each tier with a target, in each pool and week: was the target met? Null stands for all.
create or replace view achieved_waits as
with counted as (
    select resource, pool, week, tier, counted_seconds, sum(eligible_tasks) as tasks
    from waits
    where target_seconds is not null and counted_seconds is not null
    group by resource, tier, counted_seconds, cube (pool, week)
),

ranked as (
    select
        *,
        sum(tasks) over (partition by resource, pool, week, tier order by counted_seconds) as up_to,
        sum(tasks) over (partition by resource, pool, week, tier) as total
    from counted
)

select
    resource,
    pool,
    week,
    tier,
    weighted_percentile(counted_seconds, up_to, total, target_percentile) as achieved_seconds,
    -- Nobody was promised the wait of a pool that they did not ask for.
    if(bool_or(is_by_chance), null, achieved_seconds <= target_seconds) as is_met
from ranked
join tiers using (tier)
left join (select *, true as is_by_chance from chance_pools) using (resource, tier, pool)
group by resource, pool, week, tier, target_seconds;
