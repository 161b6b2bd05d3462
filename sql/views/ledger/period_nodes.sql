-- One row for each resource and node that has it, from the listing of nodes, else from outages and jobs.
create or replace view period_nodes as
with in_spans as (
    select
        resource, node_name, from_at, to_at,
        arg_max(hardware_pool, (size, hardware_pool)) as hardware_pool,
        sum(size) as node_size,
        max(cpus) as cpus
    from node_capacity
    group by all
)

select
    resource,
    node_name,
    arg_max(columns('^(hardware_pool|node_size|cpus)$'), from_at),
    min(from_at) as from_at,
    max(to_at) as to_at
from in_spans
group by resource, node_name;
