-- One row for each kind of hardware and stretch of the period, with what the loaded files say there was.
create or replace view hardware_capacity as
with from_nodes as (
    select from_at, hardware_pool, sum(slurm_size) as slurm_size, sum(size) as size
    from node_capacity
    where is_counted
    group by all
    -- Nodes that no listing has may fill it out, but their sizes are guesses.
    having sum(size) filter (is_listed) >= sum(size) / 2
),

used as (
    select distinct spans.from_at, hardware_pool
    from capacity_spans as spans
    join concurrent_use on concurrent_use.from_at < spans.to_at and concurrent_use.to_at > spans.from_at
    where in_use > 0
),

hardware as (
    select hardware_pool, bool_or(has_nodes) as has_nodes
    from (
        select hardware_pool, false as has_nodes from period_attempts
        union select hardware_pool, false from recorded_capacity where hardware_pool is not null
        union select hardware_pool, true from from_nodes
    )
    group by hardware_pool
),

known as (
    select
        spans.*,
        hardware_pool,
        used.from_at is not null as is_used,
        typed.size as typed_size,
        coalesce(
            from_nodes.size,
            -- Its nodes came later, or had gone.
            if(not is_used and has_nodes, 0, null)
        ) as listed_size,
        coalesce(from_nodes.size / from_nodes.slurm_size, 1) as whole_per_counted,
        coalesce(guessed.size, 0) as guessed_size,
        others.slurm_size as others_size,
        if(typed_size is null, coalesce(from_nodes.slurm_size, listed_size, guessed_size), 0) as weight
    from capacity_spans as spans
    cross join hardware
    left join recorded_capacity as typed using (from_at, hardware_pool)
    left join from_nodes using (from_at, hardware_pool)
    left join (from recorded_capacity where hardware_pool is null) as others using (from_at)
    left join guessed_capacity as guessed using (hardware_pool)
    left join used using (from_at, hardware_pool)
),

shared as (
    select
        *,
        case
            when others_size > 0
                then others_size * whole_per_counted * weight / nullif(sum(weight) over (partition by from_at), 0)
            -- The record leaves nothing for it, which holds unless jobs ran on it.
            when others_size = 0 and not is_used then 0
        end as share_of_total
    from known
)

select
    hardware_pool,
    from_at,
    to_at,
    coalesce(typed_size, share_of_total, listed_size, guessed_size) as capacity,
    case
        when typed_size is not null then 'recorded'
        when share_of_total is null then if(listed_size is null, 'peak', 'nodes')
        when listed_size is null and share_of_total > 0
            and count(*) filter (weight > 0) over (partition by from_at) > 1 then 'shared'
        else 'recorded'
    end as capacity_source
from shared
qualify max(capacity) over (partition by hardware_pool) > 0
    or hardware_pool in (select hardware_pool from period_attempts);
