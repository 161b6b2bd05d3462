-- One row for each stretch of the period, each node that was there and each kind of hardware in it.
create or replace view node_capacity as
-- A view is planned again at each mention of it, so the costly ones are mentioned once.
with used as (
    from used_nodes
),

parts as (
    select
        node_history.*,
        resource,
        unnest(if(resource = 'gpu', gpus_by_type, [null])) as part
    from node_history join period using (cluster)
    where coalesce(valid_from_at < to_at, true) and coalesce(valid_to_at > from_at, true)
),

pooled as (
    select
        node_name,
        case
            when parts.resource = 'cpu' then coalesce(node_pools.cpu_pool, clusters.cpu_pool, 'all')
            when not clusters.has_gpu_types then 'all'
            -- Jobs that do not say which of its GPUs they had all count with the node's commonest.
            when not used.has_gpu_types then coalesce(node_pools.gpu_pool, 'untyped')
            else coalesce(device_type(part.gpu_type), node_pools.gpu_pool, 'untyped')
        end as hardware_pool,
        sum(if(parts.resource = 'gpu', part.gpus * coalesce(part.gpu_fraction, 1), cpus)) as size,
        sum(if(parts.resource = 'gpu', part.gpus, cpus))::double as slurm_size,
        cpus,
        coalesce(valid_from_at, '-infinity') as from_at,
        coalesce(valid_to_at, 'infinity') as to_at
    from parts
    join clusters using (cluster)
    left join node_pools using (cluster, node_name)
    left join used using (node_name)
    group by all
),

all_nodes as (
    select *, true as is_listed, true as is_counted from pooled where size > 0
    union all by name
    select *, false as is_listed from unlisted_nodes
),

spans as (
    select moment as from_at, lead(moment) over (order by moment) as to_at
    from (
        select unnest([from_at, to_at]) as moment from period
        union select unnest([from_at, to_at]) from recorded_capacity
        union select unnest([from_at, to_at]) from all_nodes
    )
    semi join period on moment between period.from_at and period.to_at
    qualify to_at is not null
),

recorded as (
    select spans.from_at, hardware_pool, slurm_size, size
    from spans join recorded_capacity as own on spans.from_at >= own.from_at and spans.from_at < own.to_at
),

known as (
    select spans.*, all_nodes.* exclude (from_at, to_at)
    from all_nodes join spans on spans.from_at >= all_nodes.from_at and spans.from_at < all_nodes.to_at
),

sightings as (
    select node_name, min(from_at) as first_seen_at, max(to_at) as last_seen_at
    from (
        select node_name, first_used_at as from_at, last_used_at as to_at from used
        union all
        select node_name, node_outages.from_at, coalesce(node_outages.to_at, period.to_at)
        from node_outages join period using (cluster)
        where not coalesce(starts_with(state, 'FUT'), false)
    )
    group by node_name
),

compared as (
    select
        known.*,
        typed.hardware_pool as recorded_pool,
        sum(known.slurm_size) filter (is_counted) over (partition by known.from_at, typed.hardware_pool)
            - coalesce(typed.slurm_size, others.slurm_size) as excess,
        bool_or(is_counted and not is_listed) over (partition by known.from_at, typed.hardware_pool) as has_guesses,
        coalesce(
            greatest(seconds_between(to_at, first_seen_at), seconds_between(last_seen_at, known.from_at)),
            'infinity'
        ) as unseen_seconds
    from known
    left join recorded as typed using (from_at, hardware_pool)
    left join (from recorded where hardware_pool is null) as others using (from_at)
    left join sightings using (node_name)
)

-- A listing of today has nodes that were bought since. Where the record says that there was less,
-- those that were seen furthest from the stretch, or never, were not there.
select from_at, to_at, node_name, hardware_pool, size, slurm_size, cpus, is_listed, is_counted
from compared
qualify not coalesce(
    is_counted and unseen_seconds >= 0 and excess >= sum(slurm_size) filter (is_counted) over (
        partition by from_at, recorded_pool order by unseen_seconds desc, node_name desc, hardware_pool
    -- A guessed size may be too small, so any excess beside one stands for a whole node.
    ) - if(has_guesses, slurm_size - 1, 0),
    false
);
