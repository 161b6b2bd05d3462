-- One row for each pool and bin of covered time, idle ones included. Null stands for all pools.
create or replace view utilization_over_time as
with available as (
    select
        resource,
        pool,
        bin,
        bin_at,
        sum(shared_seconds(capacity.from_at, capacity.to_at, bins.from_at, bins.to_at)) / 3600
            as covered_hours,
        sum(capacity.capacity * shared_seconds(capacity.from_at, capacity.to_at, bins.from_at, bins.to_at))
            / 3600 as capacity_hours,
        if(bool_or(capacity_source = 'peak' and capacity.capacity > 0), capacity_hours, 0) as guessed_hours
    from capacity join covered_bins as bins
        on capacity.from_at < bins.to_at and capacity.to_at > bins.from_at
    group by all
),

used as (
    select
        resource,
        pool,
        bin_at,
        sum(resource_hours) as resource_hours,
        sum(resource_hours) filter (is_filler) as filler_hours
    from usage_over_time
    group by all
),

summed as (
    select
        resource,
        pool,
        bin,
        bin_at,
        max(covered_hours) as covered_hours,
        sum(capacity_hours) as capacity_hours,
        sum(guessed_hours) as guessed_hours,
        coalesce(bool_or(is_use_unknown), false) as is_use_unknown,
        coalesce(sum(resource_hours), 0) as resource_hours,
        coalesce(sum(filler_hours), 0) as filler_hours
    from available
    left join used using (resource, pool, bin_at)
    left join unknown_gpu_shares using (resource, pool)
    group by resource, bin, bin_at, rollup (pool)
)

select
    *,
    if(is_use_unknown, null, share_of_known(resource_hours, capacity_hours, guessed_hours)) as utilization,
    if(is_use_unknown, null, share_of_known(resource_hours - filler_hours, capacity_hours, guessed_hours))
        as load_utilization
from summed;
