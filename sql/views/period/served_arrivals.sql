-- One row for each attempt that the queueing formulas are given: it arrived in the covered time, ran, and is no filler.
create or replace view served_arrivals as
select
    attempt_id,
    spans.resource,
    pool,
    tier,
    job_class,
    size,
    eligible_at,
    hour_at,
    spans.from_at as span_at,
    wait_seconds,
    seconds_between(used_from_at, used_until_at) as run_seconds
from period_attempts join arrival_spans as spans
    on spans.resource = period_attempts.resource and eligible_at between spans.from_at and spans.to_at
where is_arrival and not is_filler and used_until_at > used_from_at and size > 0;
