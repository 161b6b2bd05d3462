-- One row for each limit as sacctmgr listed it, in Slurm's own names, for as long as it was listed.
-- Unlike the hardware, a limit is not assumed to have held before it was first seen.
create or replace view listed_limits as
with dated as (
    select
        limit_records.*,
        coalesce(taken_at, '-infinity') as from_at,
        coalesce(valid_to_at, 'infinity') as to_at
    from limit_records
    join snapshots using (cluster, file_id)
    where kind = case when qos is null then 'associations' else 'qos' end
),
each_tres as (
    select
        *,
        unnest([concat('gres/gpu', ':' || gpu_type), 'cpu', 'mem', 'node', 'billing', null]) as tres,
        unnest([max_gpus, max_cpus, max_memory_mib, max_nodes, max_billing, max_jobs]) as amount
    from dated
),
named as (
    select
        cluster, qos, account, user_name, partition_name, tres, from_at, to_at,
        coalesce(limit_name, printf(
            case
                when qos is null or scope = 'qos' then 'Grp%s'
                when scope = 'user' then 'Max%sPerUser'
                else 'Max%sPerAccount'
            end,
            case when tres is null then 'Jobs' else 'TRES' end
        )) as setting,
        round(max(amount))::bigint as cap
    from each_tres
    where amount is not null
    group by all
),
changes as (
    select *, from_at is distinct from lag(to_at) over same_limit as is_new
    from named
    window same_limit as (
        partition by cluster, qos, account, user_name, partition_name, setting, tres, cap
        order by from_at
    )
),
numbered_spans as (
    select *, sum(is_new::int) over same_limit as span_number
    from changes
    window same_limit as (
        partition by cluster, qos, account, user_name, partition_name, setting, tres, cap
        order by from_at
    )
)
select
    cluster, qos, account, user_name, partition_name, setting, tres, cap,
    nullif(min(from_at), '-infinity') as valid_from_at,
    nullif(max(to_at), 'infinity') as valid_to_at
from numbered_spans
group by cluster, qos, account, user_name, partition_name, setting, tres, cap, span_number;
