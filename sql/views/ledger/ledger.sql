-- One row for each pool and thing that became of its covered capacity. A pool's rows sum to that capacity; null is all pools.
create or replace view ledger as
with used as (
    select
        resource,
        pool,
        case
            when is_gpu_job_cores then 'gpu_jobs'
            when state = 'COMPLETED' then 'completed'
            when state in ('FAILED', 'OUT_OF_MEMORY') then 'failed'
            when state in ('TIMEOUT', 'DEADLINE') then 'timed_out'
            when state = 'CANCELLED' then 'cancelled'
            when state = 'PREEMPTED' then 'preempted'
            when state in ('NODE_FAIL', 'BOOT_FAIL') then 'node_failure'
            else 'other_use'
        end as entry,
        is_filler,
        count(wait_seconds) > 0 as has_waits,
        sum(if(has_run, size * shared_seconds(used_from_at, used_until_at, from_at, to_at), 0)) / 3600
            as hours
    from held_by_pool cross join covered_spans
    group by all
),

unused as (
    select
        resource,
        pool,
        unnest([
            'down', 'reserved', 'stranded', if(has_waits, 'idle_with_queue', 'idle'),
            if(has_waits, 'idle_without_queue', 'idle'), 'beyond_capacity'
        ]) as entry,
        unnest([
            down_hours, reserved_hours, stranded_hours, idle_with_queue_hours, idle_without_queue_hours,
            -beyond_capacity_hours
        ]) as hours
    from unused_capacity
    left join (select resource, bool_or(has_waits) as has_waits from used group by all) using (resource)
    -- What a pool of unknown size left unused is unknown.
    anti join (from totals where is_size_guessed) using (resource, pool)
),

summed as (
    select
        resource,
        pool,
        entry,
        coalesce(sum(hours), 0) as resource_hours,
        coalesce(sum(hours) filter (is_filler), 0) as filler_hours
    from (from used union all by name from unused)
    group by resource, entry, rollup (pool)
)

select
    summed.*,
    if(
        is_size_guessed, null,
        summed.resource_hours / nullif(sum(summed.resource_hours) over (partition by summed.resource, summed.pool), 0)
    ) as capacity_share
from summed left join totals on totals.resource = summed.resource and totals.pool is not distinct from summed.pool;
