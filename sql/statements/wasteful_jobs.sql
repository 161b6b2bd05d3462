-- One row for each of an account's jobs that left most unused, in money, GPUs or CPUs.
with summed as (
    select
        account,
        coalesce(job_id, attempt_id) as job,
        job_id,
        name,
        user_name,
        sum(cpu_hours) as cpu_hours,
        sum(gpu_hours) as gpu_hours,
        sum(unused_cpu_hours) as unused_cpu_hours,
        sum(unused_gpu_hours) as unused_gpu_hours,
        sum(unused_charge) as unused_charge
    from attempt_efficiency
    group by all
)

select * exclude (job)
from summed
-- Less than half an hour is not worth anybody's look.
where greatest(unused_cpu_hours, unused_gpu_hours) >= 0.5
qualify (unused_charge > 0 and row_number() over (partition by account order by unused_charge desc, job) <= 3)
    or (unused_gpu_hours > 0 and row_number() over (partition by account order by unused_gpu_hours desc, job) <= 3)
    or (unused_cpu_hours > 0 and row_number() over (partition by account order by unused_cpu_hours desc, job) <= 3)
order by unused_charge desc, unused_gpu_hours desc, unused_cpu_hours desc, job;
