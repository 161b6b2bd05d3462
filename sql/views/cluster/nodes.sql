-- One row for each node, each column from the newest listing that has it.
create or replace view nodes as
with listed as (
    select
        node_records.*, valid_from_at, valid_to_at,
        coalesce(taken_at, '-infinity') as ranked_at
    from node_records
    join snapshots using (cluster, file_id)
    where kind = 'nodes'
),
merged as (
    -- The value itself breaks ties between undated listings, so their order cannot matter.
    select
        cluster, node_name,
        arg_max(gpu_type, (ranked_at, gpu_type)) as gpu_type,
        arg_max(gpus, (ranked_at, gpus)) as gpus,
        arg_max(gpu_fraction, (ranked_at, gpu_type is not null, gpu_fraction)) as gpu_fraction,
        arg_max(cpus, (ranked_at, cpus)) as cpus,
        arg_max(memory_mib, (ranked_at, memory_mib)) as memory_mib,
        arg_max(partition_names, (ranked_at, len(partition_names), partition_names))
            as partition_names,
        arg_max(features, (ranked_at, len(features), features)) as features,
        first(valid_from_at order by ranked_at) as valid_from_at,
        last(valid_to_at order by ranked_at) as valid_to_at
    from listed
    group by all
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
select merged.* replace (
    case when gpus is distinct from 0 then gpu_type end as gpu_type,
    coalesce(merged.partition_names, members.partition_names) as partition_names
)
from merged left join members using (cluster, node_name);
