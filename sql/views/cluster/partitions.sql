-- One row for each partition in each snapshot. The current one has no valid_to_at.
create or replace view partitions as
select
    cluster, partition_name,
    arg_max(node_names, (len(node_names), node_names)) as node_names,
    max(is_default) as is_default,
    max(state) as state,
    max(priority_tier) as priority_tier,
    max(priority_factor) as priority_factor,
    max(preempt_mode) as preempt_mode,
    max(grace_seconds) as grace_seconds,
    max(over_subscribe) as over_subscribe,
    max(qos) as qos,
    max(time_limit_seconds) as time_limit_seconds,
    max(default_time_limit_seconds) as default_time_limit_seconds,
    max(allowed_accounts) as allowed_accounts,
    max(allowed_qos) as allowed_qos,
    taken_at, valid_from_at, valid_to_at
from partition_records
join snapshots using (cluster, file_id)
where kind = 'partitions'
group by all;
