-- One row for each hour of the day, and for each weekday, with its arrivals. Null stands for all.
create or replace view arrival_rhythm as
select
    counted_by,
    pool,
    hour_of_day,
    weekday,
    avg(arrivals) as mean_per_hour,
    quantile_cont(arrivals, 0.95) as p95_per_hour
from hourly_arrivals
where job_class is null
group by counted_by, pool, grouping sets (hour_of_day, weekday);
