-- One row for each condo and resource, with the waits of its owner's jobs in its partitions.
create or replace view condo_waits as
select
    condo,
    waits.resource,
    count(wait_seconds) as count,
    avg(wait_seconds) as mean_seconds,
    quantile_cont(wait_seconds, 0.5) as p50_seconds,
    quantile_cont(wait_seconds, 0.95) as p95_seconds,
    quantile_cont(wait_seconds, 0.99) as p99_seconds,
    sum(eligible_tasks * is_within_target::int) / sum(eligible_tasks) filter (is_within_target is not null)
        as within_target_share,
    coalesce(sum(tasks) filter (is_pending), 0)::bigint as still_pending
from waits
join (select attempt_id, account from period_attempts) using (attempt_id)
join condos on list_has_any(partition_names, string_split(partition_name, ','))
where not is_filler and coalesce(list_contains(owner_accounts, account), true)
group by all;
