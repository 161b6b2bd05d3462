-- One row for each pool, and each tier and job class within it, with its waits. Null stands for all.
create or replace view wait_stats as
select
    resource,
    pool,
    tier,
    job_class,
    is_filler,
    count(wait_seconds) as count,
    avg(wait_seconds) as mean_seconds,
    quantile_cont(wait_seconds, 0.5) as p50_seconds,
    quantile_cont(wait_seconds, 0.95) as p95_seconds,
    quantile_cont(wait_seconds, 0.99) as p99_seconds,
    sum(eligible_tasks * is_within_target::int) / sum(eligible_tasks) filter (is_within_target is not null)
        as within_target_share,
    count(wait_seconds) filter (is_first_start) as submissions,
    avg(wait_seconds) filter (is_first_start) as submission_mean_seconds,
    quantile_cont(wait_seconds, 0.95) filter (is_first_start) as submission_p95_seconds,
    coalesce(sum(tasks) filter (is_pending), 0)::bigint as still_pending,
    coalesce(sum(tasks) filter (has_left_queue), 0)::bigint as left_queue,
    coalesce(sum(eligible_tasks) filter (unserved_seconds > target_seconds), 0)::bigint as unserved_past_target
from waits
group by resource, rollup (pool), grouping sets ((), is_filler, tier, (is_filler, job_class));
