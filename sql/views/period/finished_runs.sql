-- One row for each attempt that arrived in the period and whose whole run time is known.
create or replace view finished_runs as
select resource, pool, tier, job_class, run_seconds
from period_attempts
where is_arrival and run_seconds is not null and not is_runaway
    and coalesce(state not in ('RUNNING', 'SUSPENDED'), true);
