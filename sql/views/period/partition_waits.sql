-- One row for each partition in each pool, with its waits. Null stands for all pools.
create or replace view partition_waits as
select
    resource,
    pool,
    partition_name,
    count(wait_seconds) as count,
    avg(wait_seconds) as mean_seconds,
    quantile_cont(wait_seconds, 0.5) as p50_seconds,
    quantile_cont(wait_seconds, 0.95) as p95_seconds,
    quantile_cont(wait_seconds, 0.99) as p99_seconds,
    sum(eligible_tasks * is_within_target::int) / sum(eligible_tasks) filter (is_within_target is not null)
        as within_target_share,
    count(wait_seconds) filter (is_first_start) as submissions,
    quantile_cont(wait_seconds, 0.95) filter (is_first_start) as submission_p95_seconds,
    coalesce(sum(tasks) filter (is_pending), 0)::bigint as still_pending,
    coalesce(sum(tasks) filter (has_left_queue), 0)::bigint as left_queue,
    coalesce(sum(eligible_tasks) filter (unserved_seconds > target_seconds), 0)::bigint as unserved_past_target
from waits
where partition_name is not null
group by resource, partition_name, rollup (pool);
