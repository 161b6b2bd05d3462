-- One row for each pool and job class, with the GPUs that are known to have been hardly used. Null stands for all.
create or replace view gpu_activity as
with measured as (
    select resource, pool, job_class, resource_hours, mean_busy_share as mean, at_most_busy_share as at_most
    from gpu_use
    where resource = 'gpu'
),

summed as (
    select
        resource,
        pool,
        job_class,
        count(at_most) as attempts,
        sum(resource_hours) filter (at_most is not null) as measured_hours,
        measured_hours / sum(resource_hours) as measured_share,
        coalesce(sum(resource_hours) filter (mean is not null), 0) / sum(resource_hours)
            as monitored_share,
        -- A high peak does not prove use, so only monitoring gives a mean.
        sum(mean * resource_hours) / sum(resource_hours) filter (mean is not null) as mean_busy_share,
        count(*) filter (at_most < 0.1) as hardly_used_attempts,
        coalesce(sum(resource_hours) filter (at_most < 0.1), 0) as hardly_used_hours,
        hardly_used_hours / measured_hours as hardly_used_share
    from measured
    group by resource, cube (pool, job_class)
)

from summed where attempts > 0;
