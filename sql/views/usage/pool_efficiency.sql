-- One row for each account, pool and TRES, with the hours held in the period and those left unused.
create or replace view pool_efficiency as
with summed as (
    select
        account,
        pool,
        coalesce(gpu_hours > 0, false) as is_gpu_job,
        [
            hours_unused('cpu', cpu_hours, unused_cpu_hours, unused_cpu_charge),
            hours_unused('gpu', gpu_hours, unused_gpu_hours, unused_gpu_charge),
            hours_unused('memory', memory_gib_hours, unused_memory_gib_hours, null::double)
        ] as by_tres
    from attempt_efficiency
    group by account, pool, is_gpu_job
),

unnested as (
    select account, pool, is_gpu_job, unnest(by_tres, recursive := true) from summed
)

from unnested where held_hours > 0;
