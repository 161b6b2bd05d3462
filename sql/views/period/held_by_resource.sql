-- One row for each of the period's attempts, and where CPUs are measured too, a second for a GPU job's cores.
create or replace view held_by_resource as
select *, false as is_gpu_job_cores from period_attempts
union all
-- They are CPUs in use, as sreport has it, but nobody's wait for CPUs.
select
    * replace (
        'cpu' as resource, cpu_pool as pool, cpu_pool as hardware_pool, cpus as size,
        cpu_hours as resource_hours, cpu_hours as slurm_resource_hours,
        false as is_arrival, null as wait_seconds
    ),
    true
from period_attempts
where resource = 'gpu' and used_seconds > 0 and exists (from period_resources where resource = 'cpu');
