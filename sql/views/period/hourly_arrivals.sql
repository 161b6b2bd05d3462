-- One row for each covered hour and group of arrivals, idle hours included. Null stands for all.
create or replace view hourly_arrivals as
with counted as (
    select counted_by, pool, job_class, hour_at, count(*) as arrivals
    from arrivals
    group by counted_by, hour_at, cube (pool, job_class)
),

streams as (
    select distinct counted_by, pool, job_class from counted
)

select streams.*, hours.*, coalesce(counted.arrivals, 0) as arrivals
from streams
cross join covered_hours as hours
left join counted
    on counted.hour_at = hours.hour_at
    and counted.counted_by = streams.counted_by
    and counted.pool is not distinct from streams.pool
    and counted.job_class is not distinct from streams.job_class;
