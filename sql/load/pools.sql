-- Works out which hardware each node and partition stands for, once a load, so that `attempts`
-- needs only small lookups.

create temp table placements as
with counted as (
    select
        cluster, partition_name, qos, node_list, gpu_type,
        coalesce(has_run, false) as has_run,
        count(*) as attempts,
        count(*) filter (gpus > 0 or holds_gpu_shares(gpus, gpu_shards, mps_count)) as gpu_attempts,
        count(*) filter (origin != 'log') as accounted_attempts,
        count(*) filter (gpus is not null or holds_gpu_shares(gpus, gpu_shards, mps_count)) as sized_attempts,
        count(*) filter (state = 'PREEMPTED') as preempted_attempts,
        max(gpu_fraction) as gpu_fraction
    from merged_records
    group by all
)

select *, first_host(node_list) as node_name, device_type(gpu_type) as device from counted;

create or replace table gpu_types as
with evidence as (
    select cluster, gpu_type, gpu_fraction, false as is_listed from placements
    union all
    select cluster, entry.gpu_type, coalesce(entry.gpu_fraction, 1), true
    from (select cluster, unnest(gpus_by_type) as entry from node_records)
    union all
    select cluster, gpu_type, gpu_fraction, true from capacity_records
)

select
    cluster,
    gpu_type,
    device_type(gpu_type) as gpu_pool,
    -- A job's fraction is an average, if it held slices of several sizes.
    coalesce(max(gpu_fraction) filter (is_listed), max(gpu_fraction), 1) as gpu_fraction
from evidence
where gpu_type is not null
group by all
order by all;
comment on table gpu_types is 'One row for each GPU type, with the pool that it belongs to.';

create temp table node_devices as
with evidence as (
    select
        node_records.cluster, node_name, device_type(gpu_type) as device, true as is_listed,
        coalesce(taken_at, '-infinity') as listed_at, load_number as weight
    from node_records join files using (file_id)
    union all
    select cluster, node_name, device, false, null, sum(gpu_attempts) from placements group by all
)

select cluster, node_name, arg_max(device, (is_listed, listed_at, weight, device)) as gpu_pool
from evidence
where node_name is not null and device is not null
group by all;

create temp table partition_nodes as
select cluster, partition_name, node_name from placements
where node_name is not null and partition_name is not null
union
select cluster, unnest(partition_names), node_name from node_records;

create temp table partition_facts as
with used as (
    select
        cluster,
        split_part(partition_name, ',', 1) as partition_name,
        sum(preempted_attempts) / sum(attempts) as preempted_share,
        case
            when sum(gpu_attempts) > sum(sized_attempts) / 2 then 'gpu'
            when sum(accounted_attempts) > 0 then 'cpu'
        end as resource
    from placements
    where partition_name is not null
    group by all
),

listed as (
    select
        partition_records.cluster,
        partition_name,
        arg_max(columns('^(priority_tier|preempt_mode)$'), (coalesce(taken_at, '-infinity'), load_number))
    from partition_records join files using (file_id)
    group by all
)

from used full join listed using (cluster, partition_name);

-- A preemptible partition that lies over several others would make them all one pool, though
-- their jobs never compete. So would one that nobody uses.
create temp table spanning_partitions as
with members as (
    select cluster, node_name, partition_name, preempted_share, preempt_mode, coalesce(priority_tier, 1) as tier
    from partition_nodes left join partition_facts using (cluster, partition_name)
),

given_way as (
    select own.cluster, own.partition_name, node_name, other.partition_name as neighbour
    from (from members where preempted_share is distinct from 0 or upper(preempt_mode) != 'OFF') as own
    join members as other using (cluster, node_name)
    where case
        when other.preempted_share is null then false
        when own.preempted_share is null then true
        when own.tier != other.tier then own.tier < other.tier
        else own.preempted_share > other.preempted_share
    end
)

select cluster, partition_name
from (select *, count(*) over (partition by cluster, partition_name, neighbour) as shared_nodes from given_way)
group by all
having count(distinct node_name) > max(shared_nodes);

-- The other partitions that share nodes, directly or through others, are one pool of CPUs.
create temp table pooled_nodes as
select cluster, partition_name, node_name
from partition_nodes
left join (select *, true as spans_pools from spanning_partitions) using (cluster, partition_name)
-- Nodes that only a spanning partition has are its own pool.
window same_node as (partition by cluster, node_name)
qualify spans_pools is null or count(spans_pools) over same_node = count(*) over same_node;

create temp table partition_groups as
with recursive to_first as (
    -- Linking each partition to the first on its node joins the same ones as linking every pair.
    select distinct cluster, partition_name, min(partition_name) over (partition by cluster, node_name) as neighbour
    from pooled_nodes
),

links as (
    from to_first union select cluster, neighbour, partition_name from to_first
),

-- Each partition takes the first name that reaches it, and passes it on.
labels (cluster, partition_name, label) using key (cluster, partition_name) as (
    select cluster, partition_name, min(neighbour) from links group by all
    union all
    select links.cluster, neighbour, min(labels.label)
    from labels
    join links using (cluster, partition_name)
    join recurring.labels as known on known.cluster = links.cluster and known.partition_name = neighbour
    where labels.label < known.label
    group by all
),

named as (
    select
        cluster,
        label,
        array_to_string(min(partition_name, 3), '+') || if(count(*) > 3, '+others', '') as cpu_pool
    from labels
    group by cluster, label
)

select cluster, partition_name, cpu_pool from labels join named using (cluster, label);

create or replace table node_pools as
select cluster, node_name, any_value(gpu_pool) as gpu_pool, any_value(cpu_pool) as cpu_pool
from node_devices
full join (from pooled_nodes join partition_groups using (cluster, partition_name))
    using (cluster, node_name)
group by all
order by all;
comment on table node_pools is 'One row for each known node, with the pools that its hardware belongs to.';

create temp table pool_use as
select
    cluster,
    partition_name,
    coalesce(device, node_pools.gpu_pool, if(node_name is not null, 'untyped', null)) as gpu_pool,
    cpu_pool,
    sum(gpu_attempts) as gpu_attempts,
    sum(attempts) as attempts
from placements
left join node_pools using (cluster, node_name)
where has_run
group by all;

create or replace table partition_pools as
with evidence as (
    select cluster, partition_name, gpu_pool, sum(gpu_attempts) as weight
    from pool_use where gpu_attempts > 0 group by all
    -- A partition in which nothing ran is known only from the listing of nodes.
    union all
    select cluster, partition_name, gpu_pool, 0
    from partition_nodes join node_devices using (cluster, node_name)
),

usual as (
    select cluster, partition_name, arg_max(gpu_pool, (weight, gpu_pool)) as gpu_pool
    from evidence where partition_name is not null group by all
),

most_used as (
    select cluster, partition_name, arg_max(cpu_pool, (attempts, cpu_pool)) as cpu_pool
    from pool_use group by all
)

select
    cluster,
    partition_name,
    gpu_pool,
    coalesce(most_used.cpu_pool, partition_groups.cpu_pool) as cpu_pool,
    coalesce(spans_pools, false) as spans_pools,
    resource
from usual
full join partition_groups using (cluster, partition_name)
full join partition_facts using (cluster, partition_name)
left join most_used using (cluster, partition_name)
left join (select *, true as spans_pools from spanning_partitions) using (cluster, partition_name)
order by all;
comment on table partition_pools is 'One row for each partition, with the pools in which its jobs usually run.';

create or replace table clusters as
with counted as (
    select
        cluster,
        sum(attempts)::bigint as attempts,
        -- A log never shows GPUs, so its attempts have no say.
        if(sum(gpu_attempts) >= greatest(1, 0.02 * sum(accounted_attempts)), 'gpu', 'cpu') as resource,
        count(distinct qos) > 1 as has_several_qos,
        count(device) > 0 as has_gpu_types
    from placements
    group by cluster
),

usual as (
    select
        cluster,
        arg_max(gpu_pool, (gpu_attempts, gpu_pool)) filter (gpu_attempts > 0) as gpu_pool,
        arg_max(cpu_pool, (attempts, cpu_pool)) as cpu_pool
    from pool_use
    group by cluster
)

select
    counted.* replace (
        has_gpu_types or cluster in (select cluster from node_devices) as has_gpu_types
    ),
    gpu_pool,
    cpu_pool
from counted left join usual using (cluster)
order by all;
comment on table clusters is 'One row for each cluster that has jobs, with the defaults that its data suggests.';
