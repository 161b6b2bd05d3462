select count(*) filter (resource = 'gpu') > 0 as has_gpu_jobs, count(*) > 0 as has_jobs
from period_attempts
where is_arrival or used_seconds > 0;
