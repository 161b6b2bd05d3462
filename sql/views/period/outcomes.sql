-- One row for each final state in each pool, tier, job class and partition. Null stands for all.
create or replace view outcomes as
with classified as (
    select
        resource,
        pool,
        tier,
        job_class,
        coalesce(partition_name, 'unknown') as partition_name,
        coalesce(state, 'UNKNOWN') as state,
        case
            when state = 'COMPLETED' then 'completed'
            when state in ('FAILED', 'OUT_OF_MEMORY') then 'job_failure'
            when state in ('NODE_FAIL', 'BOOT_FAIL') then 'cluster_failure'
            when state in ('TIMEOUT', 'DEADLINE') then 'timed_out'
            when state = 'PREEMPTED' then 'preempted'
            when state = 'CANCELLED' then 'cancelled'
            when state in ('REQUEUED', 'RESIZING') then 'continued'
            when state in ('PENDING', 'RUNNING', 'SUSPENDED') then 'unfinished'
            else 'unknown'
        end as outcome,
        is_arrival,
        tasks,
        resource_hours
    from period_attempts
)

select
    resource,
    pool,
    tier,
    job_class,
    partition_name,
    state,
    outcome,
    coalesce(sum(tasks) filter (is_arrival), 0)::bigint as attempts,
    coalesce(sum(resource_hours), 0) as resource_hours
from classified
group by resource, state, outcome, rollup (pool), grouping sets ((), tier, job_class, partition_name);
