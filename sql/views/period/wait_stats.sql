-- One row for each pool, and each tier and job class within it, with its waits. Null stands for all.
create or replace view wait_stats as
select
    pool,
    tier,
    job_class,
    is_filler,
    count(wait_seconds) as count,
    avg(wait_seconds) as mean_seconds,
    quantile_cont(wait_seconds, 0.5) as p50_seconds,
    quantile_cont(wait_seconds, 0.95) as p95_seconds,
    quantile_cont(wait_seconds, 0.99) as p99_seconds,
    avg(is_within_target::int) as within_target_share,
    count(wait_seconds) filter (is_first_start) as submissions,
    avg(wait_seconds) filter (is_first_start) as submission_mean_seconds,
    quantile_cont(wait_seconds, 0.95) filter (is_first_start) as submission_p95_seconds,
    count(*) filter (is_pending) as still_pending,
    count(*) filter (has_left_queue) as left_queue,
    count(*) filter (unserved_seconds > target_seconds) as unserved_past_target
from waits
group by rollup (pool), grouping sets ((), is_filler, tier, (is_filler, job_class));
