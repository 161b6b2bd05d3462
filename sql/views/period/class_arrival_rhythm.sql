-- One row for each group of arrivals and hour of the day, and each weekday, with its rate and burstiness. Null stands for all.
create or replace view class_arrival_rhythm as
select
    hours.resource,
    hours.counted_by,
    hours.pool,
    hours.job_class,
    hour_of_day,
    weekday,
    avg(hours.arrivals) as mean_per_hour,
    quantile_cont(hours.arrivals, 0.95) as p95_per_hour,
    cv(hours.arrivals) as hourly_cv,
    cv_of_sums(sum(gaps), sum(total_gap_seconds), sum(squared_gap_seconds)) as interarrival_cv
from hourly_arrivals as hours
left join arrival_gaps as ended
    on ended.hour_at = hours.hour_at
    and ended.resource = hours.resource
    and ended.counted_by = hours.counted_by
    and ended.pool is not distinct from hours.pool
    and ended.job_class is not distinct from hours.job_class
group by hours.resource, hours.counted_by, hours.pool, hours.job_class, grouping sets (hour_of_day, weekday);
