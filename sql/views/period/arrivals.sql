-- One row for each arrival in the covered time: once for each attempt, and again for each submission. Sum `tasks` to count them.
create or replace view arrivals as
with arrived as (
    select
        spans.resource, submission_id, pool, job_class, eligible_at, hour_at, spans.from_at as span_at,
        attempt_id, tasks
    from period_attempts join arrival_spans as spans
        on spans.resource = period_attempts.resource and eligible_at between spans.from_at and spans.to_at
    where is_arrival
)

select resource, 'task' as counted_by, pool, job_class, eligible_at, hour_at, span_at, tasks from arrived
union all
select resource, 'submission', pool, job_class, eligible_at, hour_at, span_at, 1 from arrived
qualify row_number() over (partition by resource, submission_id order by eligible_at, attempt_id) = 1;
