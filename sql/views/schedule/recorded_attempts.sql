-- One row for each attempt that queued or ran between the period's start and the end of its last wait.
create or replace view recorded_attempts as
with horizon as (
    select max(seconds_after(eligible_at, queued_seconds)) as last_wait_at
    from period_attempts
    where is_arrival
),

fillers as (
    select distinct label as tier from rules where is_filler
)

select
    attempt_id, job_id, job_id_raw, eligible_tasks as tasks, state, has_run, is_continuation,
    user_name, account, department, qos, partition_name, tier, job_class, pool, hardware_pool,
    priority, reason, is_backfilled, reservation, constraints,
    submitted_at, eligible_at, started_at, ended_at, used_from_at, used_until_at,
    wait_seconds, queued_seconds, run_seconds, time_limit_seconds,
    gpus, gpu_type, gpu_fraction, is_gpu_shared, cpus, memory_mib, nodes, billing, node_list,
    -- Without ReqTRES, the type that it got is the only one known to suit it.
    if(requested_gpus is null, gpu_type, requested_gpu_type) as wanted_gpu_type,
    date_trunc('week', timezone(timezone, eligible_at))::date as week,
    coalesce(measured_resource, 'cpu') as resource,
    attempt_id in (select attempt_id from period_attempts where is_arrival) as is_arrival,
    least(eligible_at, used_from_at) >= to_at as is_later,
    fillers.tier is not null as is_filler
from attempts
join period using (cluster)
cross join horizon
left join fillers using (tier)
left join account_departments using (cluster, account)
where may_last_until(period_start(), eligible_at, started_at, ended_at)
    and least(eligible_at, used_from_at) < greatest(to_at, last_wait_at)
    and greatest(eligible_at, attempts.used_until_at, seconds_after(eligible_at, queued_seconds))
        >= from_at;
