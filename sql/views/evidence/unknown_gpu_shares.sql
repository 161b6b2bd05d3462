-- One row for each pool whose jobs held shards or MPS shares, where no listing says how many make a GPU.
create or replace view unknown_gpu_shares as
select
    resource,
    pool,
    count(*) filter (gpu_fraction is null) as sharing_jobs,
    -- At most, each of them held a whole GPU.
    is_guess(
        coalesce(sum(resource_hours), 0), sum(gpus * used_seconds / 3600) filter (gpu_fraction is null)
    ) as is_use_unknown
from period_attempts
where has_run and resource = 'gpu'
group by resource, pool
having sharing_jobs > 0;
