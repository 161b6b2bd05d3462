-- One row for each arrival in the covered time: once for each task, and again for each submission.
create or replace view arrivals as
with tasks as (
    select submission_id, pool, job_class, eligible_at, hour_at, span_at, attempt_id
    from period_attempts
    where span_at is not null
)

select 'task' as counted_by, pool, job_class, eligible_at, hour_at, span_at from tasks
union all
select 'submission', pool, job_class, eligible_at, hour_at, span_at from tasks
qualify row_number() over (partition by submission_id order by eligible_at, attempt_id) = 1;
