-- One row for each cap on what may run at once, for as long as it is known to have held.
-- A job counts towards a cap if it matches each of qos, accounts, user_name and partition_names
-- that is not null. Where a 'user' cap names no user, or an 'account' cap no account, each one has
-- the cap to itself. A job is held only by the first place that sets a cap: see docs/settings.md.
create or replace view limits as
with recursive listed as (
    -- Unlike the hardware, a cap is not assumed to have held before it was first seen.
    select
        cluster, scope, qos, account, user_name, partition_name, gpu_type,
        max(max_gpus) as max_gpus,
        max(max_cpus) as max_cpus,
        max(max_memory_mib) as max_memory_mib,
        max(max_nodes) as max_nodes,
        least(
            max(max_jobs) filter (limit_name is null), max(max_jobs) filter (limit_name = 'MaxJobs')
        ) as max_jobs,
        coalesce(taken_at, '-infinity') as from_at,
        coalesce(valid_to_at, 'infinity') as to_at
    from limit_records
    join snapshots using (cluster, file_id)
    where kind = case when qos is null then 'associations' else 'qos' end
        -- An account's MaxJobs is only a default for its users, whose own rows repeat it.
        and (limit_name is null or (limit_name = 'MaxJobs' and user_name is not null))
        and coalesce(max_gpus, max_cpus, max_memory_mib, max_nodes, max_jobs) is not null
    group by all
),
parents as (
    select cluster, account, parent_account, coalesce(taken_at, '-infinity') as from_at
    from associations
    where user_name is null and parent_account is not null
),
descendants as (
    select cluster, from_at, account, account as member from listed where account is not null
    union
    select descendants.cluster, descendants.from_at, descendants.account, parents.account
    from descendants
    join parents
        on parents.cluster = descendants.cluster
        and parents.from_at = descendants.from_at
        and parents.parent_account = descendants.member
),
descendant_lists as (
    select cluster, from_at, account, list(member order by member) as members
    from descendants
    group by all
),
own as (
    select
        listed.* exclude (partition_name),
        case when qos is null then 'association' else 'qos' end as source,
        case when user_name is null then members else [account] end as accounts,
        case when partition_name is not null then [partition_name] end as partition_names
    from listed left join descendant_lists using (cluster, from_at, account)
),
attached as (
    select
        cluster, qos,
        list(partition_name order by partition_name) as partition_names,
        coalesce(valid_from_at, '-infinity') as from_at,
        coalesce(valid_to_at, 'infinity') as to_at
    from partitions
    where qos is not null
    group by all
),
of_partitions as (
    select own.* replace (
        null as qos,
        'partition qos' as source,
        attached.partition_names as partition_names,
        greatest(own.from_at, attached.from_at) as from_at,
        least(own.to_at, attached.to_at) as to_at
    )
    from own join attached using (cluster, qos)
    where own.from_at < attached.to_at and attached.from_at < own.to_at
),
enforcement as (
    select
        cluster,
        regexp_matches(coalesce(value, ''), '(?i)limits|safe|all|2') as is_enforced,
        coalesce(valid_from_at, '-infinity') as from_at,
        coalesce(valid_to_at, 'infinity') as to_at
    from slurm_settings
    where setting = 'accountingstorageenforce'
),
enforced as (
    select caps.* replace (
        greatest(caps.from_at, enforcement.from_at) as from_at,
        least(caps.to_at, enforcement.to_at) as to_at
    )
    from (from own union all by name from of_partitions) as caps
    left join enforcement
        on enforcement.cluster = caps.cluster
        and caps.from_at < enforcement.to_at
        and enforcement.from_at < caps.to_at
    where is_enforced is not false
),
keyed as (
    select
        *,
        row(
            cluster, source, scope, qos, account, accounts, user_name, partition_names, gpu_type,
            max_gpus, max_cpus, max_memory_mib, max_nodes, max_jobs
        ) as cap
    from enforced
),
changes as (
    select
        *,
        from_at is distinct from lag(to_at) over (partition by cap order by from_at) as is_new
    from keyed
),
numbered_spans as (
    select *, sum(is_new::int) over (partition by cap order by from_at) as span_number from changes
)
select
    cluster, source, scope, qos, account, accounts, user_name, partition_names, gpu_type,
    max_gpus, max_cpus, max_memory_mib, max_nodes, max_jobs,
    nullif(min(from_at), '-infinity') as valid_from_at,
    nullif(max(to_at), 'infinity') as valid_to_at,
    user_name as "user"
from numbered_spans
group by
    cluster, source, scope, qos, account, accounts, user_name, partition_names, gpu_type,
    max_gpus, max_cpus, max_memory_mib, max_nodes, max_jobs, span_number;
