-- One row for each resource and department, with the waits of its attempts that arrived in the period. Filler is left out.
create or replace view department_waits as
select
    resource,
    coalesce(department, 'unknown') as department,
    count(wait_seconds) as count,
    avg(wait_seconds) as mean_seconds,
    quantile_cont(wait_seconds, 0.5) as p50_seconds,
    quantile_cont(wait_seconds, 0.95) as p95_seconds,
    quantile_cont(wait_seconds, 0.99) as p99_seconds,
    coalesce(sum(tasks) filter (not has_run and state = 'PENDING'), 0)::bigint as still_pending
from period_attempts left join account_departments using (cluster, account)
where is_arrival and not is_filler
group by all;
