-- One row for each kind of hardware and stretch of the period, with what the loaded files say there was.
create or replace view hardware_capacity as
with guessed as (
    from guessed_capacity
),

recorded as (
    select * exclude (to_at) from recorded_capacity
),

node_sums as (
    select
        resource,
        from_at,
        hardware_pool,
        sum(slurm_size) filter (is_counted) as slurm_size,
        sum(size) filter (is_counted) as size,
        sum(size) filter (is_listed) as listed_size,
        coalesce(sum(size) filter (is_counted), sum(size)) as seen_size
    from node_capacity
    group by all
),

-- Nodes that no listing has may fill it out, but their sizes are guesses.
from_nodes as (
    select resource, from_at, hardware_pool, slurm_size, size from node_sums where listed_size >= size / 2
),

used as (
    select distinct spans.resource, spans.from_at, hardware_pool
    from capacity_spans as spans
    join concurrent_use as held
        on held.resource = spans.resource and held.from_at < spans.to_at and held.to_at > spans.from_at
    where in_use > 0
),

hardware as (
    select
        resource,
        hardware_pool,
        bool_or(has_nodes) as has_nodes,
        (resource, hardware_pool) in (select resource, hardware_pool from from_nodes) as is_ever_listed
    from (
        select resource, hardware_pool, false as has_nodes from guessed
        union select resource, hardware_pool, false from recorded where hardware_pool is not null
        union select resource, hardware_pool, true from node_sums where size > 0
    )
    group by resource, hardware_pool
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
            if(not is_used and has_nodes and (is_ever_listed or there.size is null), 0, null)
        ) as listed_size,
        coalesce(from_nodes.size / from_nodes.slurm_size, 1) as whole_per_counted,
        greatest(guessed.size, round(seen_size, 3), 0) as guessed_size,
        others.slurm_size as others_size,
        (resource, hardware_pool) in (select resource, hardware_pool from held_by_pool where is_gpu_job_cores)
            as has_gpu_jobs,
        if(typed_size is null, coalesce(from_nodes.slurm_size, listed_size, guessed_size), 0) as weight
    from capacity_spans as spans
    join hardware using (resource)
    left join recorded as typed using (resource, from_at, hardware_pool)
    left join from_nodes using (resource, from_at, hardware_pool)
    left join (select resource, from_at, hardware_pool, size from node_sums) as there
        using (resource, from_at, hardware_pool)
    left join (from recorded where hardware_pool is null) as others using (resource, from_at)
    left join guessed using (resource, hardware_pool)
    left join (select resource, hardware_pool, max(seen_size) as seen_size from node_sums group by all)
        using (resource, hardware_pool)
    left join used using (resource, from_at, hardware_pool)
),

shared as (
    select
        *,
        others_size - coalesce(sum(weight) filter (listed_size is not null) over same_time, 0) as unlisted_size,
        sum(weight) filter (listed_size is null) over same_time as guessed_weight,
        sum(weight) filter (listed_size is null and has_gpu_jobs) over same_time as gpu_nodes_weight,
        case
            -- CPU jobs fill their nodes now and then, so the cores that nobody was seen to hold are GPU nodes'.
            when listed_size is null and unlisted_size > guessed_weight and gpu_nodes_weight > 0
                then weight * (1 + if(has_gpu_jobs, (unlisted_size - guessed_weight) / gpu_nodes_weight, 0))
            -- Listed nodes keep their size, and hardware that no listing has takes the rest of the total.
            when unlisted_size > 0 and guessed_weight > 0
                then weight * if(listed_size is null, unlisted_size / guessed_weight, whole_per_counted)
            when others_size > 0
                then others_size * whole_per_counted * weight / nullif(sum(weight) over same_time, 0)
            -- The record leaves nothing for it, which holds unless jobs ran on it.
            when others_size = 0 and not is_used then 0
        end as share_of_total
    from known
    window same_time as (partition by resource, from_at)
)

select
    resource,
    hardware_pool,
    from_at,
    to_at,
    coalesce(typed_size, share_of_total, listed_size, guessed_size) as capacity,
    case
        when typed_size is not null then 'recorded'
        when share_of_total is null then if(listed_size is null, 'peak', 'nodes')
        when listed_size is null and share_of_total > 0
            and count(*) filter (weight > 0) over (partition by resource, from_at) > 1 then 'shared'
        else 'recorded'
    end as capacity_source
from shared
qualify max(capacity) over (partition by resource, hardware_pool) > 0
    or (resource, hardware_pool) in (select resource, hardware_pool from guessed);
