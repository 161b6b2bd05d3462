-- One row for each pool, with its mean queue, an array counting each eligible task. Filler is left out. Null stands for all.
create or replace view queue_lengths as
with covered as (
    select sum(covered_seconds) as seconds from covered_spans
),

in_queue as (
    select
        resource,
        pool,
        has_run,
        eligible_tasks * shared_seconds(eligible_at, seconds_after(eligible_at, queued_seconds), from_at, to_at)
            as seconds,
        if(span_at = from_at, wait_seconds, null) as arrived_wait_seconds
    from period_attempts cross join covered_spans
    where not is_filler and queued_seconds is not null and eligible_at is not null
)

select
    resource,
    pool,
    count(arrived_wait_seconds) * 3600 / any_value(covered.seconds) as mean_per_hour,
    avg(arrived_wait_seconds) as mean_seconds,
    mean_per_hour / 3600 * mean_seconds as expected_queue_length,
    sum(in_queue.seconds) filter (has_run) / any_value(covered.seconds) as queue_length,
    coalesce(sum(in_queue.seconds) filter (not has_run), 0) / any_value(covered.seconds)
        as unserved_queue_length
from in_queue cross join covered
group by resource, rollup (pool);
