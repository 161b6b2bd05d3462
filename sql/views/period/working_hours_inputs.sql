-- One row for each pool's working hours (Monday to Friday, 08:00 to 18:00), and one for its other hours, with what Kingman's formula needs.
create or replace view working_hours_inputs as
-- Each kind of hour is laid end to end, so that a night is no gap between two working days' arrivals.
with hours as (
    select
        resource,
        hour_at,
        is_working_hour,
        row_number() over (partition by resource, is_working_hour order by hour_at) as place,
        count(*) over (partition by resource, is_working_hour) as hours
    from covered_hours
),

served as (
    select
        *,
        place * 3600 + seconds_between(hour_at, eligible_at) as clock_seconds,
        clock_seconds - lag(clock_seconds)
            over (partition by resource, pool, is_working_hour order by eligible_at) as gap_seconds
    from served_arrivals join hours using (resource, hour_at)
)

select
    resource,
    pool,
    is_working_hour,
    hours,
    count(*) as count,
    count(*) / hours as mean_per_hour,
    cv(gap_seconds) as interarrival_cv,
    avg(size * run_seconds) as mean_work_seconds,
    cv(size * run_seconds) as work_cv,
    avg(wait_seconds) as mean_seconds,
    quantile_cont(wait_seconds, 0.95) as p95_seconds
from served
group by resource, pool, is_working_hour, hours;
