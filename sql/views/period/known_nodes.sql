-- One row for each node that a listing, a job or an outage shows, each kind of hardware in it, and the time that this holds for.
create or replace view known_nodes as
with parts as (
    select
        node_history.*,
        measured.resource,
        unnest(if(measured.resource = 'gpu', gpus_by_type, [null])) as part
    from node_history join period using (cluster) cross join period_resources as measured
    where coalesce(valid_from_at < to_at, true) and coalesce(valid_to_at > from_at, true)
),

pooled as (
    select
        parts.resource,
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
    left join used_nodes as used using (resource, node_name)
    join clusters using (cluster)
    left join node_pools using (cluster, node_name)
    group by all
)

select *, true as is_listed, true as is_counted from pooled where size > 0
union all by name
select *, false as is_listed from unlisted_nodes;
