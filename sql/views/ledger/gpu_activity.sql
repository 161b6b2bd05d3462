-- One row for each pool and job class, with how busy its GPUs were where that was measured. Null stands for all.
create or replace view gpu_activity as
with measured as (
    select
        pool,
        job_class,
        resource_hours,
        coalesce(by_id.gpu_busy_share, by_raw_id.gpu_busy_share, period_attempts.gpu_busy_share) as busy
    from period_attempts
    join period using (cluster)
    left join monitored_gpu_use as by_id using (cluster, job_id)
    left join monitored_gpu_use as by_raw_id
        on by_raw_id.cluster = period.cluster and by_raw_id.job_id = job_id_raw::varchar
    where resource = 'gpu' and resource_hours > 0
),

summed as (
    select
        pool,
        job_class,
        max(busy) as most_busy,
        count(busy) as attempts,
        sum(resource_hours) filter (busy is not null) as measured_hours,
        measured_hours / sum(resource_hours) as measured_share,
        sum(busy * resource_hours) / measured_hours as mean_busy_share,
        count(*) filter (busy < 0.1) as hardly_used_attempts,
        coalesce(sum(resource_hours) filter (busy < 0.1), 0) as hardly_used_hours,
        hardly_used_hours / measured_hours as hardly_used_share
    from measured
    group by cube (pool, job_class)
)

select * exclude (most_busy)
from summed
where attempts > 0
-- Slurm prints gpuutil=0 for every job where it cannot read the GPUs.
qualify max(most_busy) over () > 0;
