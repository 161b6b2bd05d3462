-- One row for each node that has the period's resource, from the listing of nodes, else from outages and jobs.
create or replace view period_nodes as
with listed as (
    select nodes.* from nodes semi join period using (cluster)
),

been_out as (
    select node_name, max(gpus) as gpus, max(cpus) as cpus from outage_kinds group by node_name
),

used as (
    select node_name, max(hardware_pool) as used_pool, max(size) as most_used
    from job_hosts
    group by node_name
),

known as (
    select
        node_name,
        listed.node_name is not null as is_listed,
        coalesce(listed.gpus, been_out.gpus) * coalesce(gpu_fraction, 1) as gpus,
        coalesce(listed.cpus, been_out.cpus) as cpus,
        used_pool,
        most_used,
        valid_from_at,
        valid_to_at
    from listed full join been_out using (node_name) full join used using (node_name)
)

select
    known.node_name,
    case
        when period.resource = 'cpu' then coalesce(node_pools.cpu_pool, used_pool, clusters.cpu_pool, 'all')
        when not has_gpu_types then 'all'
        else coalesce(node_pools.gpu_pool, used_pool, if(is_listed, null, clusters.gpu_pool), 'untyped')
    end as hardware_pool,
    coalesce(if(period.resource = 'gpu', gpus, cpus), most_used) as node_size,
    cpus,
    coalesce(valid_from_at, '-infinity') as from_at,
    coalesce(valid_to_at, 'infinity') as to_at
from known
cross join period
join clusters using (cluster)
left join node_pools on node_pools.cluster = period.cluster and node_pools.node_name = known.node_name
where node_size > 0;
