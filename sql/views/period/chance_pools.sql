-- One row for each tier and pool in which any of its jobs ran without having asked for it, as an untyped job gets some GPU.
create or replace view chance_pools as
with kinds as (
    select distinct
        resource, tier, pool, hardware_pool, partition_name,
        -- A trace or a site's own table is taken at its word.
        resource = 'gpu' and if(origin in ('sacct', 'jobcomp', 'log'), requested_gpu_type, gpu_type) is not null
            as has_named_type
    from period_attempts
    where is_arrival
),

with_choice as (
    select *, count(distinct hardware_pool) over (partition by resource, partition_name) > 1 as has_choice from kinds
)

select distinct resource, tier, pool
from with_choice
where has_choice and not has_named_type
    and (pool = hardware_pool or pool in (select label from rules where kind = 'pool' and len(gpu_type_patterns) > 0));
