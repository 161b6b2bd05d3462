-- One row for each pool and week that is mostly covered, with its load and mean wait. Filler is left out.
create or replace view weekly_load as
with loads as (
    select
        bins.resource,
        pool,
        date_trunc('week', timezone(timezone, bin_at))::date as week,
        share_of_known(sum(resource_hours - filler_hours), sum(capacity_hours), sum(guessed_hours))
            as load_utilization
    from utilization_over_time as bins cross join period
    where pool is not null and not is_use_unknown
    group by all
    having sum(covered_hours) >= 84
)

select resource, pool, week, load_utilization, mean_seconds
from loads join weekly_waits using (resource, pool, week)
where tier is null and job_class is null;
