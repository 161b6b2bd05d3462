-- One row for each resource and node that the period's jobs ran on, with when and how they used it.
create or replace view used_nodes as
with grouped as (
    select
        resource, node_list, hardware_pool,
        min(used_from_at) as first_used_at,
        max(used_until_at) as last_used_at,
        max(size) as size,
        bool_or(gpu_type is not null) as has_gpu_types
    from held_by_resource
    where has_run and node_list is not null
    group by all
),

lists as (
    select *, hosts(node_list) as node_names from grouped
)

select
    resource,
    node_name,
    -- A job on several nodes is counted with the hardware of its first.
    arg_max(hardware_pool, (nodes = 1, last_used_at, hardware_pool)) as hardware_pool,
    min(first_used_at) as first_used_at,
    max(last_used_at) as last_used_at,
    max(size / nodes) as size,
    bool_or(has_gpu_types) as has_gpu_types
from (select *, unnest(node_names) as node_name, len(node_names) as nodes from lists)
group by resource, node_name;
