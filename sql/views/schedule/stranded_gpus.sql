-- One row for each stretch in which a listed node had idle GPUs, but too few free cores or too little memory for jobs to use them.
create or replace view stranded_gpus as
with listed as (
    select node_name, arg_max(memory_mib, coalesce(valid_from_at, '-infinity')) as memory_mib
    from node_history join period using (cluster)
    where coalesce(valid_from_at < to_at, true)
    group by node_name
),

gpu_nodes as (
    select
        node_name, from_at, to_at, hardware_pool, cpus, memory_mib,
        sum(size) over (partition by node_name, from_at) as gpus,
        size / sum(size) over (partition by node_name, from_at) as node_share
    from node_capacity join listed using (node_name)
    where resource = 'gpu' and is_listed
),

ran as materialized (
    select
        node_list, hardware_pool, used_from_at, used_until_at, is_filler, cpus, memory_mib,
        coalesce(gpus * coalesce(gpu_fraction, 1), 0) as gpus
    from recorded_attempts
    where has_run and used_from_at < used_until_at and node_list is not null
),

-- Nine in ten of the GPU jobs ask for at least this much with each GPU.
needs as (
    select
        hardware_pool,
        quantile_disc(cpus / gpus, 0.1) as cpus_needed,
        quantile_disc(memory_mib / gpus, 0.1) as memory_needed
    from ran
    where gpus > 0
    group by hardware_pool
),

placed as (
    select node_list, unnest(names) as node_name, length(names) as hosts
    from (select node_list, hosts(node_list) as names from (select distinct node_list from ran))
),

held as (
    select
        node_name, used_from_at as from_at, used_until_at as to_at, is_filler,
        gpus / hosts as gpus, coalesce(cpus / hosts, 0) as cpus, coalesce(memory_mib / hosts, 0) as memory_mib
    from ran join (from placed semi join gpu_nodes using (node_name)) using (node_list)
    union all
    select node_name, from_at, to_at, false, down + reserved, 0, 0 from withheld_nodes where resource = 'gpu'
),

netted as (
    select
        node_name,
        if(sign = 1, from_at, to_at) as changed_at,
        -- Exact decimals, so that shares add back to nothing.
        sum(sign * gpus::decimal(18, 6)) as gpus_held,
        sum(sign * cpus::decimal(18, 6)) as cpus_held,
        sum(sign * memory_mib::decimal(18, 6)) as memory_held,
        sum(sign * if(is_filler, cpus, 0)::decimal(18, 6)) as filler_cpus_held,
        sum(sign * if(is_filler, memory_mib, 0)::decimal(18, 6)) as filler_memory_held
    from held cross join (values (1), (-1)) as signs (sign)
    group by all
),

levels as (
    select
        node_name,
        changed_at,
        lead(changed_at) over in_order as until_at,
        (sum(columns('_held$')) over in_order)::double
    from netted
    window in_order as (partition by node_name order by changed_at rows unbounded preceding)
),

sized as materialized (
    select
        levels.* exclude (changed_at, until_at),
        hardware_pool, node_share, gpus, cpus, memory_mib,
        greatest(changed_at, gpu_nodes.from_at) as from_at,
        least(until_at, gpu_nodes.to_at) as to_at
    from levels join gpu_nodes using (node_name)
    where changed_at < gpu_nodes.to_at and until_at > gpu_nodes.from_at and cpus_held + memory_held > 0
),

-- What a node gave out more of than it has, for a hundredth of the time, keeps no job off it.
enforced as (
    select
        node_name,
        weighted_avg((cpus_held > cpus)::int, seconds_between(from_at, to_at)) < 0.01 as limits_cpus,
        weighted_avg((memory_held > memory_mib)::int, seconds_between(from_at, to_at)) < 0.01 as limits_memory
    from sized
    group by node_name
),

room as (
    select
        *,
        gpus - gpus_held as idle,
        -- An empty node strands nothing, however few cores it was built with.
        if(limits_cpus and cpus_needed > 0, least(cpus_needed, cpus / gpus), null) as cpus_each,
        if(limits_memory and memory_needed > 0, least(memory_needed, memory_mib / gpus), null) as memory_each,
        -- For how many GPUs there are cores and memory left; and had there been no filler.
        least((cpus - cpus_held) / cpus_each, (memory_mib - memory_held) / memory_each) + 1e-4 as usable,
        least(
            (cpus - cpus_held + filler_cpus_held) / cpus_each,
            (memory_mib - memory_held + filler_memory_held) / memory_each
        ) + 1e-4 as usable_without_filler
    from sized join enforced using (node_name) join needs using (hardware_pool)
)

select
    'gpu' as resource,
    node_name,
    hardware_pool,
    from_at,
    to_at,
    node_share * (idle - floor(greatest(usable, 0))) as stranded,
    stranded - node_share * if(usable_without_filler < idle, idle - floor(greatest(usable_without_filler, 0)), 0)
        as stranded_by_filler
from room
where idle > 1e-4 and usable < idle;
