-- One row for each pool, and each tier and job class within it, with its run times. Null stands for all.
create or replace view runtime_stats as
select
    resource,
    pool,
    tier,
    job_class,
    count(*) as count,
    avg(run_seconds) as mean_seconds,
    quantile_cont(run_seconds, 0.5) as p50_seconds,
    quantile_cont(run_seconds, 0.95) as p95_seconds,
    quantile_cont(run_seconds, 0.99) as p99_seconds,
    cv(run_seconds) as cv
from finished_runs
group by resource, rollup (pool), grouping sets ((), tier, job_class);
