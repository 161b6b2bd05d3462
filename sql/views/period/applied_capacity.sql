-- One row for each capacity in the config or in --capacity that holds, with the resource that it is of.
create or replace view applied_capacity as
with options as (
    -- `--capacity pool=n` does not say of what, so it goes to the resource that has such a pool.
    select coalesce(known_pools.resource, period.resource) as resource, pool, stated.from_at, capacity, capacity_source
    from stated_capacity as stated
    cross join period
    left join known_pools using (pool)
    where capacity_source = 'option' and (pool is null or known_pools.resource is not null)
    qualify row_number() over (
        partition by pool order by is_only_in_config, known_pools.resource != period.resource
    ) = 1
)

from options
union all by name
select *
from stated_capacity as stated
semi join period_resources using (resource)
anti join options on options.resource = stated.resource and coalesce(options.pool = stated.pool, options.pool is null)
where pool is null or (resource, pool) in (select resource, pool from known_pools);
