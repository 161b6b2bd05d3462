-- One row for each partition in each snapshot. The current one has no valid_to_at.
create or replace view partitions as
select
    cluster, partition_name,
    arg_max(node_names, load_number) as node_names,
    arg_max(is_default, load_number) as is_default,
    arg_max(state, load_number) as state,
    arg_max(priority_tier, load_number) as priority_tier,
    arg_max(priority_factor, load_number) as priority_factor,
    arg_max(preempt_mode, load_number) as preempt_mode,
    arg_max(grace_seconds, load_number) as grace_seconds,
    arg_max(over_subscribe, load_number) as over_subscribe,
    arg_max(qos, load_number) as qos,
    arg_max(time_limit_seconds, load_number) as time_limit_seconds,
    arg_max(default_time_limit_seconds, load_number) as default_time_limit_seconds,
    arg_max(allowed_accounts, load_number) as allowed_accounts,
    arg_max(allowed_qos, load_number) as allowed_qos,
    arg_max(allowed_groups, load_number) as allowed_groups,
    arg_max(denied_accounts, load_number) as denied_accounts,
    arg_max(denied_qos, load_number) as denied_qos,
    arg_max(other_settings, load_number) as other_settings,
    taken_at, valid_from_at, valid_to_at
from partition_records
join snapshots using (cluster, file_id)
where kind = 'partitions'
group by all;
