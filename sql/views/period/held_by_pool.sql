-- One row for each of the period's attempts and each pool of which it held, or asked for, a part.
create or replace view held_by_pool as
with held as not materialized (
    select *, case resource when 'gpu' then mixed_gpus when 'cpu' then if(nodes > 1, node_list, null) end as spread
    from held_by_resource
),

spreads as (
    select distinct cluster, resource, spread, split_part(partition_name, ',', 1) as partition_name
    from held
    where spread is not null
),

amounts as (
    select
        resource, spread,
        device_type(split_part(entry, '=', 1)) as own_hardware,
        split_part(entry, '=', 1) as part_name,
        split_part(entry, '=', 2)::double as amount
    from (select distinct resource, spread from spreads where resource = 'gpu'),
        unnest(string_split(spread, ',')) as entries (entry)
    union all
    -- How a job's cores were divided among its nodes is not recorded.
    select resource, spread, cpu_pool, cpu_pool, count(*)
    from (
        select distinct cluster, resource, spread, unnest(hosts(spread)) as node_name
        from spreads semi join (from partition_pools where spans_pools) using (cluster, partition_name)
        where resource = 'cpu'
    )
    join node_pools using (cluster, node_name)
    where cpu_pool is not null
    group by all
),

parts as (
    select *, amount / sum(amount) over (partition by resource, spread) as share from amounts
)

select
    resource,
    if(pool = hardware_pool, coalesce(own_hardware, pool), pool) as pool,
    coalesce(own_hardware, hardware_pool) as hardware_pool,
    -- The part that an attempt's pool is named for stands for the attempt itself.
    is_arrival and (share is null or share = 1 or part_name = if(resource = 'gpu', gpu_type, cpu_pool))
        as is_arrival,
    size * coalesce(share, 1) as size,
    resource_hours * coalesce(share, 1) as resource_hours,
    slurm_resource_hours * coalesce(share, 1) as slurm_resource_hours,
    reservation is not null as is_in_reservation,
    tier, job_class, account, user_name, state, tasks, has_run, is_filler, is_gpu_job_cores,
    started_at, wait_seconds, used_from_at, used_until_at, used_seconds
from held left join parts using (resource, spread);
