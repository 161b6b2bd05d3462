-- One row for each covered hour and group of arrivals, idle hours included. Null stands for all.
create or replace view hourly_arrivals as
with streams as (
    select distinct resource, counted_by, pool, job_class from arrival_gaps
)

select streams.*, hours.* exclude (resource), coalesce(counted.arrivals, 0) as arrivals
from streams
join covered_hours as hours using (resource)
left join arrival_gaps as counted
    on counted.hour_at = hours.hour_at
    and counted.resource = streams.resource
    and counted.counted_by = streams.counted_by
    and counted.pool is not distinct from streams.pool
    and counted.job_class is not distinct from streams.job_class;
