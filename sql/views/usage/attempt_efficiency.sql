-- One row for each attempt that held anything in the period, with what it was charged and left unused there.
create or replace view attempt_efficiency as
-- The stretches of the period between changes of rate.
with changes as (
    select distinct greatest(timezone(timezone, since::timestamp), from_at) as since_at from rates cross join period
    union select from_at from period
),

stretches as (
    select
        since_at,
        least(lead(since_at) over (order by since_at), to_at) as until_at,
        (select min(position) from rates where timezone(timezone, since::timestamp) <= since_at) as latest_begun
    from changes cross join period
    where since_at < to_at
),

held as (
    select
        attempt_id, job_id, name, user_name, account, partition_name, pool, matching_rates,
        used_from_at, used_until_at, cpus, gpus * gpu_fraction as gpus, billing, memory_mib,
        shared_seconds(used_from_at, used_until_at, from_at, to_at) / 3600 as hours,
        -- Slurm reports a step once it has ended, and a resize splits a job from its steps.
        not (is_continuation or coalesce(state in ('RUNNING', 'SUSPENDED', 'RESIZING'), false)) as has_all_steps,
        -- TotalCPU leaves out child processes that were killed, and so makes a busy job look idle.
        case when has_all_steps and coalesce(state in ('COMPLETED', 'FAILED'), true) then
            1 - used_cpu_seconds / nullif(cpus * coalesce(run_seconds, seconds_between(used_from_at, used_until_at)), 0)
        end as unused_cpu,
        -- MaxRSS says nothing of a job's other nodes.
        case when has_all_steps and coalesce(nodes, 1) = 1 then 1 - peak_memory_mib / memory_mib end
            as unused_memory
    from attempts join period using (cluster)
    where has_run
        and may_last_until(period_start(), eligible_at, started_at, ended_at)
        and used_from_at < to_at and used_until_at > greatest(from_at, used_from_at)
),

measured as (
    select
        held.*,
        -- Unlike greatest(), this keeps what is unknown unknown.
        if(unused_cpu < 0, 0, unused_cpu) as cpu_share,
        if(unused_memory < 0, 0, unused_memory) as memory_share,
        1 - at_most_busy_share as gpu_share,
        list_filter(
            list_transform(all_stretches, lambda stretch: {
                'rate': all_rates[rate_in_force(matching_rates, stretch.latest_begun)],
                'hours': shared_seconds(used_from_at, used_until_at, stretch.since_at, stretch.until_at) / 3600
            }),
            lambda part: part.hours > 0
        ) as parts
    from held
    left join (select attempt_id, at_most_busy_share from gpu_use where at_most_busy_share is not null)
        using (attempt_id)
    cross join (select list(stretches) as all_stretches from stretches)
    cross join (select list(rates order by position) as all_rates from rates)
),

charged as (
    select
        *,
        charge_over(parts, cpus, gpus, billing) as charge,
        -- Billing is not broken down, so it goes with the GPUs where the job has any.
        charge_over(parts, 0, gpus, if(gpus > 0, billing, 0)) as gpu_charge
    from measured
)

select
    attempt_id, job_id, name, user_name, account, partition_name, pool,
    cpus * hours as cpu_hours,
    gpus * hours as gpu_hours,
    memory_mib / 1024 * hours as memory_gib_hours,
    charge,
    cpu_share * cpu_hours as unused_cpu_hours,
    gpu_share * gpu_hours as unused_gpu_hours,
    memory_share * memory_gib_hours as unused_memory_gib_hours,
    cpu_share * (charge - gpu_charge) as unused_cpu_charge,
    gpu_share * gpu_charge as unused_gpu_charge,
    list_sum([unused_cpu_charge, unused_gpu_charge]) as unused_charge
from charged;
