-- One row for each of the period's attempts and each pool of which it held, or asked for, a part.
create or replace view held_by_pool as
with entries as (
    select
        *,
        unnest(if(resource = 'gpu' and mixed_gpus is not null, string_split(mixed_gpus, ','), [null]))
            as entry
    from period_attempts cross join (select resource from period)
),

parts as (
    select
        *,
        coalesce(device_type(split_part(entry, '=', 1)), hardware_pool) as own_hardware,
        -- The part that an attempt's pool is named for stands for the attempt itself.
        entry is null or split_part(entry, '=', 1) = gpu_type as is_largest,
        coalesce(
            split_part(entry, '=', 2)::double / list_sum(list_transform(
                string_split(mixed_gpus, ','), lambda each: split_part(each, '=', 2)::double
            )),
            1
        ) as share
    from entries
)

select
    if(pool = hardware_pool, own_hardware, pool) as pool,
    own_hardware as hardware_pool,
    is_arrival and is_largest as is_arrival,
    size * share as size,
    resource_hours * share as resource_hours,
    slurm_resource_hours * share as slurm_resource_hours,
    tier, job_class, account, user_name, state, tasks, has_run, is_filler,
    started_at, wait_seconds, used_from_at, used_until_at, used_seconds
from parts;
