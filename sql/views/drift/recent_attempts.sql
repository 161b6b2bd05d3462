-- One row for each attempt that arrived or ran in the period or the three quarters before. Filler is left out.
create or replace view recent_attempts as
select
    measured_resource as resource,
    account,
    cpus,
    nodes,
    state,
    has_run,
    tasks,
    eligible_tasks,
    if(is_continuation, null, eligible_at) as eligible_at,
    used_from_at,
    used_until_at,
    queued_seconds,
    run_seconds,
    if(measured_resource = 'gpu', gpus * gpu_fraction, cpus) as size
from attempts join period using (cluster)
where measured_resource in (select resource from period_resources)
    and may_last_until(period_start() - interval 1 year, eligible_at, started_at, ended_at)
    and least(eligible_at, used_from_at) < to_at
    and greatest(eligible_at, used_until_at) >= (select min(from_at) from compared_quarters)
    and tier not in (select label from rules where is_filler);
