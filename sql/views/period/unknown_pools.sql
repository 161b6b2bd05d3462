-- One row for each pool whose capacity is given, but which the cluster does not have.
create or replace view unknown_pools as
select stated.resource, pool
from stated_capacity as stated
left join period_resources using (resource)
left join known_pools as known using (pool)
-- Hardware on order may be of a new kind, which the plan checks.
where pool is not null and coalesce(stated.from_at < (select to_at from period), true)
    and (stated.resource is null or is_main is not null)
group by pool, stated.resource, is_main
-- An entry with both `gpus` and `cpus` may name a pool that only the main resource has.
qualify row_number() over (partition by pool order by is_main desc nulls first) = 1
    and count(known.resource) filter (known.resource = stated.resource or stated.resource is null) = 0;
