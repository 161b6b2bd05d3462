-- One row for each kind of hardware and stretch of the period, with what the loaded files say there was.
create or replace view hardware_capacity as
with recorded as (
    select
        coalesce(gpu_pool, gpu_type) as hardware_pool,
        gpu_type,
        gpu_types.gpu_fraction,
        capacity,
        coalesce(capacity_records.from_at, '-infinity') as from_at,
        coalesce(capacity_records.to_at, 'infinity') as to_at
    from capacity_records
    join period using (cluster, resource)
    left join gpu_types using (cluster, gpu_type)
),

listed as (
    select
        case
            when period.resource = 'cpu' then coalesce(node_pools.cpu_pool, clusters.cpu_pool, 'all')
            when has_gpu_types then coalesce(node_pools.gpu_pool, 'untyped')
            else 'all'
        end as hardware_pool,
        if(period.resource = 'gpu', gpus, cpus) as counted,
        if(period.resource = 'gpu', gpus * coalesce(gpu_fraction, 1), cpus) as capacity,
        coalesce(valid_from_at, '-infinity') as from_at,
        coalesce(valid_to_at, 'infinity') as to_at
    from nodes
    join period using (cluster)
    join clusters using (cluster)
    left join node_pools using (cluster, node_name)
    where counted > 0
),

moments as (
    select unnest([from_at, to_at]) as moment from period
    union select unnest([from_at, to_at]) from recorded
    union select unnest([from_at, to_at]) from listed
    union select from_at from stated_capacity
),

spans as (
    select moment as from_at, lead(moment) over (order by moment) as to_at
    from moments semi join period on moment between period.from_at and period.to_at
    qualify to_at is not null
),

-- An older export leaves open what a newer one has closed, so the latest start wins.
current as (
    select spans.from_at, recorded.* exclude (from_at, to_at)
    from spans join recorded on spans.from_at >= recorded.from_at and spans.from_at < recorded.to_at
    qualify row_number() over (
        partition by spans.from_at, gpu_type order by recorded.from_at desc, capacity desc
    ) = 1
),

typed as (
    select from_at, hardware_pool, sum(capacity) as counted, sum(capacity * gpu_fraction) as capacity
    from current semi join (from clusters join period using (cluster)) on has_gpu_types
    where gpu_type is not null
    group by all
),

totals as (
    select from_at, capacity as total from current where gpu_type is null
),

from_nodes as (
    select spans.from_at, hardware_pool, sum(counted) as counted, sum(capacity) as capacity
    from spans join listed on spans.from_at >= listed.from_at and spans.from_at < listed.to_at
    group by all
),

peaks as (
    select hardware_pool, sum(peak) as peak
    from (select pool, hardware_pool, max(in_use) as peak from concurrent_use group by all)
    group by all
),

hardware as (
    select hardware_pool from period_attempts
    union select hardware_pool from typed
    union select hardware_pool from from_nodes
),

known as (
    select
        spans.*,
        hardware_pool,
        typed.capacity as typed_capacity,
        from_nodes.capacity as listed_capacity,
        coalesce(from_nodes.capacity / from_nodes.counted, 1) as whole_per_counted,
        coalesce(peak, 0) as peak,
        total - coalesce(sum(typed.counted) over same_time, 0) as untyped_total,
        if(typed.capacity is null, coalesce(from_nodes.counted, peak, 0), 0) as weight
    from spans
    cross join hardware
    left join typed using (from_at, hardware_pool)
    left join from_nodes using (from_at, hardware_pool)
    left join totals using (from_at)
    left join peaks using (hardware_pool)
    window same_time as (partition by from_at)
),

shared as (
    select
        *,
        nullif(greatest(untyped_total, 0), 0) * whole_per_counted * weight
            / nullif(sum(weight) over (partition by from_at), 0) as share_of_total
    from known
)

select
    hardware_pool,
    from_at,
    to_at,
    coalesce(typed_capacity, share_of_total, listed_capacity, peak) as capacity,
    case
        when typed_capacity is not null then 'recorded'
        when share_of_total is null then if(listed_capacity is null, 'peak', 'nodes')
        when listed_capacity is null
            and count(*) filter (weight > 0) over (partition by from_at) > 1 then 'shared'
        else 'recorded'
    end as capacity_source
from shared;
