-- One row for each account in each pool, with its use of the period. Null stands for all pools.
create or replace view account_usage as
with summed as (
    select
        resource,
        pool,
        coalesce(account, 'unknown') as account,
        count(*) filter (is_arrival and has_run) as attempts,
        count(distinct user_name) as users,
        coalesce(sum(resource_hours), 0) as resource_hours,
        coalesce(sum(resource_hours) filter (is_filler), 0) as filler_hours
    from held_by_pool
    group by resource, coalesce(account, 'unknown'), rollup (pool)
)

select *, resource_hours / nullif(sum(resource_hours) over (partition by resource, pool), 0) as hours_share
from summed;
