-- One row for each account and partition, with the waits of the jobs that arrived in the period.
select
    account,
    coalesce(partition_name, 'unknown') as partition_name,
    count(wait_seconds) as started,
    quantile_cont(wait_seconds, 0.5) as p50_seconds,
    quantile_cont(wait_seconds, 0.95) as p95_seconds,
    max(wait_seconds) as longest_seconds,
    coalesce(sum(tasks) filter (not has_run and state = 'PENDING'), 0)::bigint as still_pending
from period_attempts
where is_arrival
group by all
having started + still_pending > 0
order by started desc, partition_name;
