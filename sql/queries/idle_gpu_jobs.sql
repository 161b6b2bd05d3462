-- Which jobs held GPUs and hardly used them? It needs gres/gpuutil, or a file from GPU monitoring.
-- $under_percent = 10
-- $top = 20
select
    job_id, name, user_name, gpus,
    100 * coalesce(monitored.gpu_busy_share, period_attempts.gpu_busy_share) as busy_percent,
    resource_hours
from period_attempts left join monitored_gpu_use as monitored using (cluster, job_id)
where gpus > 0 and busy_percent < $under_percent::double
order by resource_hours desc, attempt_id
limit $top::bigint;
