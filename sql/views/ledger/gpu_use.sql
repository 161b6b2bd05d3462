-- One row for each attempt that held GPUs in the period, with how busy they were where that is known.
create or replace view gpu_use as
with joined as (
    select
        attempt_id, period_attempts.job_id, name, user_name, gpus, pool, job_class, hardware_pool,
        resource, resource_hours,
        coalesce(by_id.gpu_busy_share, by_raw_id.gpu_busy_share) as monitored,
        period_attempts.gpu_busy_share as from_peaks
    from period_attempts
    left join monitored_gpu_use as by_id using (cluster, job_id)
    left join monitored_gpu_use as by_raw_id
        on by_raw_id.cluster = period_attempts.cluster and by_raw_id.job_id = job_id_raw::varchar
    where gpus > 0 and resource_hours > 0
)

select
    * exclude (hardware_pool, monitored, from_peaks),
    -- Slurm and monitoring both give 0 for every job on GPUs that they cannot read.
    case when max(monitored) over () > 0 then monitored end as mean_busy_share,
    coalesce(
        mean_busy_share,
        case when max(from_peaks) over (partition by hardware_pool) > 0 then from_peaks end
    ) as at_most_busy_share
from joined;
