-- One row for each width of job (1, 2-7, 8-31 and so on), with how much waiting stretched its jobs. Filler is left out.
create or replace view slowdowns as
with job_slowdowns as (
    select
        resource,
        if(size < 2, 1, 2 * 4 ** floor(log2(greatest(size, 2) / 2) / 2))::bigint as min_size,
        wait_seconds,
        has_run,
        tasks,
        run_seconds < 3600 as is_short,
        -- Bounded, or a job that crashes in a second would decide the figure.
        if(
            state in ('RUNNING', 'SUSPENDED') or run_seconds is null or wait_seconds is null,
            null,
            greatest(1, (wait_seconds + run_seconds) / greatest(run_seconds, 60))
        ) as slowdown
    from period_attempts
    where is_arrival and not is_filler and size > 0
)

select
    resource,
    min_size,
    if(min_size = 1, 1, 4 * min_size - 1) as max_size,
    count(slowdown) as attempts,
    coalesce(sum(tasks) filter (not has_run), 0)::bigint as unserved_attempts,
    median(wait_seconds) as p50_seconds,
    quantile_cont(wait_seconds, 0.95) as p95_seconds,
    median(slowdown) as p50_slowdown,
    quantile_cont(slowdown, 0.95) as p95_slowdown,
    count(slowdown) filter (is_short) as short_attempts,
    quantile_cont(slowdown, 0.95) filter (is_short) as p95_short_slowdown
from job_slowdowns
group by resource, min_size;
