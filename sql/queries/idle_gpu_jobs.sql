-- Which jobs held GPUs and hardly used them? It needs gres/gpuutil, or a file from GPU monitoring.
-- $under_percent = 10
-- $top = 20
select
    job_id, name, user_name, gpus,
    100 * at_most_busy_share as busy_percent,
    -- Slurm records only peaks, so a job that is not listed may have been idle too.
    case when mean_busy_share is null then 'at most' else 'mean' end as busy_percent_is,
    resource_hours
from gpu_use
where busy_percent < $under_percent::double
order by resource_hours desc, attempt_id
limit $top::bigint;
