-- One row for each pool, with its work, capacity and utilization. Null stands for all pools.
create or replace view totals as
with work as (
    select
        resource,
        pool,
        count(*) filter (is_arrival and has_run) as attempts,
        coalesce(sum(tasks) filter (is_arrival), 0)::bigint as arrivals,
        count(distinct user_name) filter (is_arrival) as users,
        sum(resource_hours) filter (has_run) as resource_hours,
        sum(slurm_resource_hours) filter (has_run) as slurm_resource_hours,
        sum(resource_hours) filter (is_filler) as filler_hours,
        sum(resource_hours) filter (is_gpu_job_cores) as gpu_job_hours,
        sum(resource_hours) filter (started_at is null) / nullif(sum(resource_hours), 0)
            as placed_from_submit_share,
        count(*) filter (has_run and size is null) as unsized
    from held_by_pool
    group by resource, rollup (pool)
),

covered as (
    select
        resource,
        pool,
        sum(capacity_hours) as capacity_hours,
        round(sum(capacity_hours) / sum(covered_hours), 6) as capacity,
        is_guess(sum(capacity_hours), sum(guessed_hours)) as is_size_guessed,
        share_of_known(sum(resource_hours) filter (not is_use_unknown), sum(capacity_hours), sum(guessed_hours))
            as utilization,
        share_of_known(
            sum(resource_hours - filler_hours) filter (not is_use_unknown), sum(capacity_hours),
            sum(guessed_hours)
        ) as load_utilization,
        count(*) as bins,
        count(*) filter (load_utilization > 0.9) as bins_above_band
    from utilization_over_time
    group by resource, pool
),

pools as (
    select
        resource,
        pool,
        list_sort(list(distinct capacity_source)) as capacity_sources,
        -- With no covered time to average over, the last capacity is the best there is.
        sum(capacity.capacity) filter (to_at = (select to_at from period)) as final_capacity
    from capacity
    group by resource, rollup (pool)
)

select
    pools.resource,
    pools.pool,
    coalesce(attempts, 0) as attempts,
    coalesce(arrivals, 0) as arrivals,
    coalesce(users, 0) as users,
    if(unsized > 0, resource_hours, coalesce(resource_hours, 0)) as resource_hours,
    if(unsized > 0, slurm_resource_hours, coalesce(slurm_resource_hours, 0)) as slurm_resource_hours,
    coalesce(filler_hours, 0) as filler_hours,
    coalesce(gpu_job_hours, 0) as gpu_job_hours,
    coalesce(placed_from_submit_share, 0) as placed_from_submit_share,
    coalesce(covered.capacity, final_capacity) as capacity,
    final_capacity,
    capacity_sources,
    coalesce(is_size_guessed, 'peak' in capacity_sources, false) as is_size_guessed,
    capacity_hours,
    utilization,
    load_utilization,
    coalesce(bins, 0) as bins,
    coalesce(bins_above_band, 0) as bins_above_band
from pools
left join work on work.resource = pools.resource and work.pool is not distinct from pools.pool
left join covered on covered.resource = pools.resource and covered.pool is not distinct from pools.pool;
