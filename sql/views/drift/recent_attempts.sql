-- One row for each attempt for the period's resource that arrived or ran in it or the three quarters before. Filler is left out.
create or replace view recent_attempts as
select
    account,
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
    if(resource = 'gpu', gpus * gpu_fraction, cpus) as size
from attempts join period using (cluster)
where (resource = 'cpu' or gpus > 0)
    and may_last_until(period_start() - interval 1 year, eligible_at, started_at, ended_at)
    and least(eligible_at, used_from_at) < to_at
    and greatest(eligible_at, used_until_at) >= (select min(from_at) from compared_quarters)
    and tier not in (select label from rules where is_filler);
