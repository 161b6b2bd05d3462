-- One row for each pool and stretch of the period, with what the pool had and how that is known.
create or replace view capacity as
with stated as (
    select * replace (coalesce(from_at, '-infinity') as from_at) from applied_capacity
),

peaks as (
    select resource, pool, hardware_pool, max(in_use) as peak from concurrent_use group by all
),

pools_on_hardware as (
    select resource, pool, hardware_pool, coalesce(peak, 0) as peak
    from (select distinct resource, pool, hardware_pool from held_by_pool)
    left join peaks using (resource, pool, hardware_pool)
),

-- Where the config splits one kind of hardware among pools, each gets its share of the peak use.
divided as (
    select
        resource,
        coalesce(pool, hardware_pool) as pool,
        from_at,
        to_at,
        coalesce(peak, 0) as peak,
        capacity * coalesce(
            peak / nullif(sum(peak) over same_hardware, 0), 1 / count(*) over same_hardware
        ) as capacity,
        if(count(*) over same_hardware > 1 and capacity_source != 'peak', 'shared', capacity_source)
            as capacity_source
    from hardware_capacity left join pools_on_hardware using (resource, hardware_pool)
    window same_hardware as (partition by resource, hardware_pool, from_at)
),

-- A pool that the config names and nobody used is idle capacity, not a pool that is gone.
unused as (
    select distinct resource, idle.pool, divided.from_at, to_at, 0, 0, 'peak'
    from (from stated anti join divided using (resource, pool)) as idle join divided using (resource)
    where idle.pool is not null
),

from_files as (
    select
        resource, pool, from_at, to_at,
        sum(peak) as peak,
        sum(capacity) as capacity,
        if(bool_or(capacity_source = 'peak'), 'peak', max(capacity_source)) as capacity_source
    from (from divided union all from unused)
    group by all
),

with_stated as (
    select
        from_files.*,
        own.capacity as own_capacity,
        own.capacity_source as own_source,
        total.capacity_source as total_source,
        total.capacity - coalesce(sum(own.capacity) over same_time, 0) as unclaimed,
        if(own.capacity is null, peak / nullif(sum(peak) filter (own.capacity is null) over same_time, 0), 0)
            as share
    from from_files
    asof left join stated as own
        on own.resource = from_files.resource and own.pool = from_files.pool and from_files.from_at >= own.from_at
    asof left join (from stated where pool is null) as total
        on total.resource = from_files.resource and from_files.from_at >= total.from_at
    window same_time as (partition by from_files.resource, from_files.from_at)
)

select
    resource,
    pool,
    from_at,
    to_at,
    coalesce(own_capacity, if(unclaimed < 0, 0, unclaimed) * share, capacity) as capacity,
    case
        when own_capacity is not null then own_source
        when unclaimed * share is null then capacity_source
        when share < 1 then 'shared'
        else total_source
    end as capacity_source
from with_stated;
