-- One row for each accounting record: a requeued job has several, and steps have none.
create or replace view attempts as
with resized as (
    select cluster, attempt_key, list(ended_at) as resized_at
    from merged_records
    where state = 'RESIZING'
    group by all
),

stored as (
    select *, holds_gpu_shares(gpus, gpu_shards, mps_count) as is_gpu_shared from merged_records
),

flagged as (
    select
        stored.* replace (
            coalesce(has_run, started_at is not null) as has_run,
            -- A better record that says it never ran overrules a log's start.
            case when has_run is not false then started_at end as started_at,
            case
                when is_never_eligible then null
                -- Eligible is the begin time, even if the job was cancelled first or it is still to come.
                when not coalesce(has_run, started_at is not null)
                    and eligible_at > greatest(submitted_at, coalesce(ended_at, observed_at)) then null
                else coalesce(eligible_at, submitted_at)
            end as eligible_at,
            -- The devices that its shares lay on, and how much of each it held.
            case when is_gpu_shared then coalesce(ceil(shared_gpus)::bigint, 1) else gpus end as gpus,
            case when is_gpu_shared then shared_gpus / ceil(shared_gpus) else coalesce(gpu_fraction, 1) end
                as gpu_fraction
        ),
        seconds_between(submitted_at, stored.eligible_at) as held_seconds,
        coalesce(
            list_bool_or(list_transform(
                resized_at, lambda moment: abs(seconds_between(moment, submitted_at)) <= 1
            )) and state != 'PENDING' and (ended_at is null or ended_at != list_min(resized_at)),
            false
        ) as is_continuation
    from stored left join resized using (cluster, attempt_key)
),

timed as (
    select
        *,
        case
            when not has_run then null
            -- Slurm 22.05 gives the record after a resize the job's original Start.
            when is_continuation then greatest(started_at, submitted_at)
            else coalesce(started_at, eligible_at, submitted_at)
        end as used_from_at,
        case when has_run then greatest(used_from_at, coalesce(
            case when started_at is not null then ended_at end,
            seconds_after(
                coalesce(started_at, used_from_at), run_seconds + coalesce(suspended_seconds, 0)
            ),
            case when state in ('RUNNING', 'SUSPENDED') then observed_at end
        )) end as recorded_until_at,
        is_runaway(
            state,
            ended_at,
            case
                when ended_at is null and run_seconds is not null then run_seconds
                else seconds_between(used_from_at, recorded_until_at)
            end,
            time_limit_seconds
        ) as is_runaway,
        case
            -- A runaway's record stays open, but the scheduler gave its nodes to others long ago.
            when is_runaway then seconds_after(used_from_at, coalesce(time_limit_seconds, 0))
            else recorded_until_at
        end as used_until_at,
        case
            when is_continuation or started_at < submitted_at then null
            when started_at is not null
                then greatest(0, seconds_between(coalesce(eligible_at, submitted_at), started_at))
        end as wait_seconds,
        case
            when has_run then wait_seconds
            when eligible_at is null then 0
            when ended_at is not null then greatest(0, seconds_between(eligible_at, ended_at))
            when state = 'PENDING' then greatest(0, seconds_between(eligible_at, observed_at))
        end as queued_seconds,
        case when has_run then seconds_between(used_from_at, used_until_at) else 0 end as used_seconds
    from flagged
),

placed as (
    select
        timed.*,
        has_several_qos,
        case
            when gpus > 0 then 'gpu'
            -- A record that does not show GPUs may still have held some, as a log's never does.
            when gpus is null and clusters.resource = 'gpu'
                and (cpus is null or partition_pools.resource is distinct from 'cpu') then null
            else 'cpu'
        end as asked_for,
        case
            when site.resource = 'cpu' then 'cpu'
            when site.resource is null or gpus > 0 then asked_for
        end as measured_resource,
        coalesce(
            gpu_types.gpu_pool,
            node_pools.gpu_pool,
            case when node_list is null then coalesce(partition_pools.gpu_pool, clusters.gpu_pool) end,
            'untyped'
        ) as device,
        coalesce(overlaid.cpu_pool, partition_pools.cpu_pool, clusters.cpu_pool, 'all') as pool_of_cpus,
        case
            when measured_resource = 'gpu' then case when has_gpu_types then device else 'all' end
            else pool_of_cpus
        end as hardware_pool
    from timed
    cross join site
    left join clusters using (cluster)
    left join gpu_types using (cluster, gpu_type)
    left join node_pools
        on node_pools.cluster = timed.cluster
        and node_pools.node_name = case when timed.gpu_type is null and gpus > 0 then first_host(node_list) end
    left join partition_pools
        on partition_pools.cluster = timed.cluster
        and partition_pools.partition_name = split_part(timed.partition_name, ',', 1)
    left join node_pools as overlaid
        on overlaid.cluster = timed.cluster
        and overlaid.node_name = case when partition_pools.spans_pools then first_host(node_list) end
),

-- Lists, since a join with `rules` would keep a query's filters from reaching the stored rows.
-- Matching is slow, and with two lists a query pays only for the one that it reads.
listed as (
    select
        list(rules order by position) filter (kind in ('tier', 'job_class', 'pool')) as naming_rules,
        list(rules order by position) filter (kind = 'rate') as rate_rules
    from rules
),

matched as (
    select
        placed.*,
        coalesce(gpu_type, hardware_pool) as type_or_pool,
        rules_met(naming_rules, qos, partition_name, account, user_name, name, type_or_pool, gpus, nodes)
            as own_rules,
        rules_met(rate_rules, qos, partition_name, account, user_name, name, type_or_pool, gpus, nodes)
            as own_rates
    from placed cross join listed
),

ruled as (
    select
        *,
        list_filter(own_rules, lambda rule: rule.kind = 'tier')[1].label as ruled_tier,
        list_filter(own_rules, lambda rule: rule.kind = 'job_class')[1].label as ruled_class,
        list_filter(own_rules, lambda rule: rule.kind = 'pool')[1].label as ruled_pool
    from matched
)

select
    cluster,
    job_id,
    job_id_raw,
    coalesce(tasks, 1) as tasks,
    name,
    user_name,
    account,
    partition_name,
    qos,
    coalesce(
        ruled_tier,
        stated_tier,
        case when has_several_qos then coalesce(qos, 'no QOS') else split_part(partition_name, ',', 1) end,
        qos,
        'all'
    ) as tier,
    coalesce(ruled_class, stated_job_class, case
        when is_interactive
            or name in ('bash', 'sh', 'zsh', 'tcsh', 'csh', 'salloc')
            or regexp_matches(name, '^(_?interactive|jupyter|spawner-jupyter|ood[-/]|ondemand/|sys/dashboard)', 'i')
            or contains(partition_name, 'interactive') or contains(qos, 'interactive')
            then 'interactive'
        when nodes > 1 then 'multi-node'
        when case when gpus > 0 then gpus else cpus end >= 4 then 'large'
        else 'small'
    end) as job_class,
    coalesce(ruled_pool, stated_pool, hardware_pool) as pool,
    state,
    has_run,
    is_continuation,
    submitted_at,
    eligible_at,
    started_at,
    ended_at,
    held_seconds,
    wait_seconds,
    queued_seconds,
    case when has_run then run_seconds end as run_seconds,
    time_limit_seconds,
    gpus,
    gpu_type,
    cpus,
    memory_mib,
    nodes,
    case when is_gpu_shared then 0 else gpus end * used_seconds as gpu_seconds,
    cpus * used_seconds as cpu_seconds,
    used_from_at,
    used_until_at,
    suspended_seconds,
    gpu_fraction,
    requested_gpus,
    requested_gpu_type,
    hardware_pool,
    node_list,
    constraints,
    reservation,
    reason,
    priority,
    is_backfilled,
    exit_code,
    restarts,
    failed_node,
    used_cpu_seconds,
    peak_memory_mib,
    gpu_busy_share,
    origin,
    versions,
    is_runaway,
    is_gpu_shared,
    gpu_shards,
    mps_count,
    mixed_gpus,
    billing,
    list_transform(own_rates, lambda rate: rate.position) as matching_rates,
    gpus * gpu_fraction * used_seconds / 3600 as gpu_hours,
    cpus * used_seconds / 3600 as cpu_hours,
    user_name as "user",
    -- Slurm makes no more of an array's tasks eligible than its throttle lets run.
    case
        when tasks > 1 then least(tasks, try_cast(regexp_extract(job_id, '%([1-9]\d*)', 1) as bigint))
        else 1
    end as eligible_tasks,
    asked_for as resource,
    measured_resource,
    pool_of_cpus as cpu_pool,
    cluster || '/' || attempt_key || '@' || epoch_us(submitted_at) // 1000 as attempt_id
from ruled;
