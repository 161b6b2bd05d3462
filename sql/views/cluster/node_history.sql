-- One row for each node and stretch of time in which the listings say the same of it.
create or replace view node_history as
with listed as (
    select
        node_records.*,
        snapshots.taken_at,
        greatest(undated_nodes.from_at, valid_from_at, '-infinity') as from_at,
        least(undated_nodes.to_at, valid_to_at, 'infinity') as to_at,
        (coalesce(list_contains(file_ids, file_id), false), load_number) as rank
    from node_records
    join snapshots using (cluster, file_id)
    left join undated_nodes
        on undated_nodes.cluster = node_records.cluster
        and undated_nodes.node_name = node_records.node_name
        and snapshots.taken_at is null
    where kind = 'nodes' and (snapshots.taken_at is not null or file_ids is not null)
),

counted as (
    select *, arg_max(gpus, rank) over (partition by cluster, node_name, from_at) as best_gpus
    from listed
    where from_at < to_at
),

-- What the best listing leaves out, another may give.
merged as (
    select
        cluster, node_name, from_at, to_at,
        arg_max(
            struct_pack(gpu_type, gpus, gpu_fraction, gpus_by_type), (gpu_type is not null, rank)
        ) filter (gpus = best_gpus) as gres,
        struct_pack(
            cpus := arg_max(cpus, rank),
            memory_mib := arg_max(memory_mib, rank),
            partition_names := arg_max(partition_names, rank),
            features := arg_max(features, rank)
        ) as others
    from counted
    group by cluster, node_name, from_at, to_at
),

changes as (
    select
        *,
        (from_at, gres, others) is distinct from lag((to_at, gres, others)) over in_order as is_new
    from merged
    window in_order as (partition by cluster, node_name order by from_at)
),

numbered as (
    select *, sum(is_new::int) over (partition by cluster, node_name order by from_at) as stretch
    from changes
)

select
    cluster, node_name,
    case when gres.gpus > 0 then gres.gpu_type end as gpu_type,
    gres.gpus, gres.gpu_fraction, gres.gpus_by_type,
    others.cpus, others.memory_mib, others.partition_names, others.features,
    nullif(min(from_at), '-infinity') as valid_from_at,
    nullif(max(to_at), 'infinity') as valid_to_at
from numbered
group by cluster, node_name, gres, others, stretch;
