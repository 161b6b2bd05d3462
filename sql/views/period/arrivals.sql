-- One row for each arrival in the covered time: once for each attempt, and again for each submission. Sum `tasks` to count them.
create or replace view arrivals as
with arrived as (
    select submission_id, pool, job_class, eligible_at, hour_at, spans.from_at as span_at, attempt_id, tasks
    from period_attempts join arrival_spans as spans on eligible_at between spans.from_at and spans.to_at
    where is_arrival
)

select 'task' as counted_by, pool, job_class, eligible_at, hour_at, span_at, tasks from arrived
union all
select 'submission', pool, job_class, eligible_at, hour_at, span_at, 1 from arrived
qualify row_number() over (partition by submission_id order by eligible_at, attempt_id) = 1;
