-- Turns each job's shards or MPS shares into whole GPUs. It runs at every load, since the listing
-- that says how many make a GPU can come before the jobs or after them.

create temp table share_rates as
with entries as (
    select
        cluster, node_name, partition_names, file_id,
        entry.gpu_type,
        entry.gpus * coalesce(entry.gpu_fraction, 1) as whole_gpus,
        unnest(['shard', 'mps']) as share_kind,
        unnest([entry.gpu_shards, entry.mps_count]) as shares
    from (select * exclude (gpu_type), unnest(gpus_by_type) as entry from node_records)
),

rated as (
    select
        *,
        coalesce(
            shares / nullif(whole_gpus, 0),
            -- Slurm spreads shares that name no type evenly over the node's GPUs.
            sum(shares) filter (whole_gpus = 0) over node
                / sum(whole_gpus) filter (whole_gpus > 0 and shares is null) over node
        ) as per_gpu
    from entries
    window node as (partition by cluster, file_id, node_name, share_kind)
),

listed as (
    select
        rated.cluster, node_name, share_kind, taken_at, load_number,
        any_value(partition_names) as partition_names,
        list({'gpu_type': gpu_type, 'per_gpu': per_gpu}) as rates
    from rated join files using (file_id)
    where whole_gpus > 0 and per_gpu > 0
    group by rated.cluster, node_name, share_kind, taken_at, load_number
    qualify load_number = max(load_number) over (partition by rated.cluster, node_name, share_kind, taken_at)
)

select
    *,
    -- The oldest listing stands for all earlier time.
    case when lag(true) over in_order then taken_at else '-infinity' end as from_at
from listed
window in_order as (partition by cluster, node_name, share_kind order by taken_at nulls first);

update merged_records set shared_gpus = converted.shared_gpus
from (
    with jobs as (
        select
            rowid as record_id, cluster, gpu_type, shared_gpus as stored_gpus,
            split_part(partition_name, ',', 1) as partition_name,
            first_host(node_list) as node_name,
            coalesce(started_at, submitted_at) as held_at,
            case when gpu_shards > 0 then 'shard' else 'mps' end as share_kind,
            coalesce(gpu_shards, mps_count) as shares
        from merged_records
        where holds_gpu_shares(gpus, gpu_shards, mps_count)
    ),

    of_cluster as (
        select cluster, share_kind, flatten(list(distinct rates)) as rates from share_rates group by all
    ),

    of_partition as (
        select cluster, share_kind, partition_name, flatten(list(distinct rates)) as rates
        from (select *, unnest(partition_names) as partition_name from share_rates)
        group by all
    ),

    matched as (
        select
            jobs.*,
            list_transform(
                list_filter(
                    case
                        when jobs.node_name is not null then of_node.rates
                        else coalesce(of_partition.rates, of_cluster.rates)
                    end,
                    lambda rate: coalesce(rate.gpu_type = jobs.gpu_type, true)
                ),
                lambda rate: rate.per_gpu
            ) as per_gpu
        from jobs
        left join of_cluster using (cluster, share_kind)
        left join of_partition using (cluster, share_kind, partition_name)
        asof left join share_rates as of_node
            on of_node.cluster = jobs.cluster and of_node.node_name = jobs.node_name
            and of_node.share_kind = jobs.share_kind and held_at >= of_node.from_at
    )

    -- Where the GPUs that it may have had are cut differently, nothing says how much it held.
    select
        record_id, stored_gpus,
        case when list_min(per_gpu) = list_max(per_gpu) then shares / per_gpu[1] end as shared_gpus
    from matched
) as converted
where merged_records.rowid = record_id and converted.shared_gpus is distinct from stored_gpus;
