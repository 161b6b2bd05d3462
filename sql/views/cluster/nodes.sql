-- One row for each node, as it was last listed. One that is still there has no valid_to_at.
create or replace view nodes as
with latest as (
    select *, min(coalesce(valid_from_at, '-infinity')) over (partition by cluster, node_name) as first_at
    from node_history
    qualify row_number() over (partition by cluster, node_name order by valid_to_at desc nulls first) = 1
),

members as (
    select cluster, node_name, list(partition_name order by partition_name) as partition_names
    from (
        select cluster, unnest(node_names) as node_name, partition_name
        from partitions
        where valid_to_at is null
    )
    group by all
)

select
    cluster, node_name, gpu_type, gpus, gpu_fraction, cpus, memory_mib,
    coalesce(latest.partition_names, members.partition_names) as partition_names,
    features,
    nullif(first_at, '-infinity') as valid_from_at,
    valid_to_at, gpus_by_type
from latest left join members using (cluster, node_name);
