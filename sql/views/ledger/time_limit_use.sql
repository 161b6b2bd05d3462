-- One row for each job class, with its time limits against its run times. Null stands for all.
create or replace view time_limit_use as
select
    resource,
    job_class,
    count(*) as attempts,
    median(time_limit_seconds) as p50_limit_seconds,
    median(run_seconds) as p50_run_seconds,
    median(time_limit_seconds / greatest(run_seconds, 1)) as p50_limit_ratio,
    sum(coalesce(size, 1) * least(run_seconds, time_limit_seconds))
        / nullif(sum(coalesce(size, 1) * time_limit_seconds), 0) as limit_used_share,
    avg((run_seconds >= time_limit_seconds or state is not distinct from 'TIMEOUT')::int)
        as reached_limit_share
from period_attempts
-- A job that crashed or was stopped says nothing about how good its estimate was.
where is_arrival and time_limit_seconds > 0 and run_seconds is not null
    and coalesce(state in ('COMPLETED', 'TIMEOUT'), true)
group by resource, rollup (job_class)
having count(*) > 0;
