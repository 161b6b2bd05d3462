-- One row for each node that jobs ran on or that was out but that no listing has, and each kind of hardware in it.
create or replace view unlisted_nodes as
with listed as (
    select distinct resource, node_name
    from node_history semi join period using (cluster) cross join period_resources
    where if(resource = 'gpu', gpus, cpus) is not null
),

all_used as (
    from used_nodes
),

used as (
    from all_used anti join listed using (resource, node_name)
),

-- How a job on several nodes was split is not recorded, so only the others are added up.
changes as (
    select
        held.resource,
        node_name,
        hardware_pool,
        unnest([used_from_at, used_until_at]) as changed_at,
        unnest([size, -size])::decimal(18, 6) as change
    from held_by_resource as held
    join (select resource, node_name from used) as own on own.resource = held.resource and node_name = node_list
    where has_run
),

levels as (
    select
        resource, node_name, hardware_pool,
        round((sum(sum(change)) over in_order)::double, 3) as in_use,
        seconds_between(changed_at, lead(changed_at) over in_order) as seconds
    from changes
    group by resource, node_name, hardware_pool, changed_at
    window in_order as (partition by resource, node_name, hardware_pool order by changed_at)
),

sustained as (
    select resource, node_name, hardware_pool, in_use
    from levels
    where in_use > 0
    qualify is_sustained(
        sum(seconds) over (partition by resource, node_name, hardware_pool order by in_use desc),
        sum(seconds) over (partition by resource, node_name, hardware_pool)
    )
),

seen as (
    select resource, node_name, hardware_pool, max(size) as size
    from (select resource, node_name, hardware_pool, size from used union all from sustained)
    group by all
),

from_outages as (
    select
        resource,
        node_name,
        max(if(resource = 'gpu', gpus, cpus)) as slurm_size,
        max(if(resource = 'gpu', gpus * coalesce(gpu_fraction, 1), cpus)) as size,
        max(cpus) as cpus
    from node_outages
    semi join period using (cluster)
    cross join period_resources
    left join (select cluster, node_name, max(gpu_fraction) as gpu_fraction from outage_records group by all)
        using (cluster, node_name)
    anti join listed using (resource, node_name)
    group by resource, node_name
),

sized as (
    select
        resource, node_name, hardware_pool, cpus,
        -- An outage's record has the node's true size, but not its division by type.
        coalesce(seen.size / nullif(sum(seen.size) over (partition by resource, node_name), 0), 1) as part,
        coalesce(from_outages.size * part, seen.size) as size,
        coalesce(slurm_size * part, seen.size) as slurm_size
    from seen full join from_outages using (resource, node_name)
),

-- Where jobs ran on none of the listed nodes, the two may only spell their names differently.
evidence as (
    select
        resource,
        count(listed.node_name) > 0 as is_listing_used,
        min(greatest(first_used_at, period_start())) as data_from_at,
        max(least(last_used_at, (select to_at from period))) as data_to_at
    from all_used left join listed using (resource, node_name)
    group by resource
)

select
    sized.resource,
    sized.node_name,
    coalesce(sized.hardware_pool, case
        when sized.resource = 'cpu' then coalesce(node_pools.cpu_pool, clusters.cpu_pool, 'all')
        when clusters.has_gpu_types then coalesce(node_pools.gpu_pool, clusters.gpu_pool, 'untyped')
        else 'all'
    end) as hardware_pool,
    sized.size,
    slurm_size,
    cpus,
    first_used_at is not null and is_listing_used as is_counted,
    if(is_counted, seen_from(first_used_at, data_from_at), '-infinity') as from_at,
    if(is_counted, seen_until(last_used_at, data_to_at), 'infinity') as to_at
from sized
left join used using (resource, node_name)
left join evidence using (resource)
cross join period
join clusters using (cluster)
left join node_pools on node_pools.cluster = period.cluster and node_pools.node_name = sized.node_name
where sized.size > 0;
