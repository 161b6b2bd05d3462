-- One row for each stretch of the period in which the use of a pool's hardware did not change.
create or replace view concurrent_use as
with changes as (
    select
        held_by_pool.resource,
        pool,
        hardware_pool,
        unnest([greatest(used_from_at, from_at), least(used_until_at, to_at)]) as changed_at,
        -- Exact decimals, so that slices of GPUs add back to nothing.
        unnest([size, -size])::decimal(18, 6) as change
    from held_by_pool cross join period
    where used_seconds > 0 and size > 0
),

net_changes as (
    select resource, pool, hardware_pool, changed_at, sum(change) as change from changes group by all
)

select
    resource,
    pool,
    hardware_pool,
    changed_at as from_at,
    lead(changed_at) over in_order as to_at,
    round((sum(change) over in_order)::double, 3) as in_use
from net_changes
window in_order as (partition by resource, pool, hardware_pool order by changed_at)
qualify to_at is not null;
