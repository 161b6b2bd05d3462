-- One row for each of `capacity_spans`, each node that was there and each kind of hardware in it.
create or replace view node_capacity as
with recorded as (
    select * exclude (to_at) from recorded_capacity
),

known as (
    select spans.*, own.* exclude (resource, from_at, to_at)
    from known_nodes as own join capacity_spans as spans
        on spans.resource = own.resource and spans.from_at >= own.from_at and spans.from_at < own.to_at
),

sightings as (
    select resource, node_name, min(from_at) as first_seen_at, max(to_at) as last_seen_at
    from (
        select resource, node_name, first_used_at as from_at, last_used_at as to_at from used_nodes
        union all
        select measured.resource, node_name, node_outages.from_at, coalesce(node_outages.to_at, period.to_at)
        from node_outages join period using (cluster) cross join period_resources as measured
        where not coalesce(starts_with(state, 'FUT'), false)
    )
    group by all
),

compared as (
    select
        known.*,
        typed.hardware_pool as recorded_pool,
        sum(known.slurm_size) filter (is_counted) over same_record
            - coalesce(typed.slurm_size, others.slurm_size) as excess,
        bool_or(is_counted and not is_listed) over same_record as has_guesses,
        coalesce(
            greatest(seconds_between(to_at, first_seen_at), seconds_between(last_seen_at, known.from_at)),
            'infinity'
        ) as unseen_seconds
    from known
    left join recorded as typed using (resource, from_at, hardware_pool)
    left join (from recorded where hardware_pool is null) as others using (resource, from_at)
    left join sightings using (resource, node_name)
    window same_record as (partition by known.resource, known.from_at, typed.hardware_pool)
)

-- A listing of today has nodes that were bought since. Where the record says that there was less,
-- those that were seen furthest from the stretch, or never, were not there.
select resource, from_at, to_at, node_name, hardware_pool, size, slurm_size, cpus, is_listed, is_counted
from compared
qualify not coalesce(
    is_counted and unseen_seconds >= 0 and excess >= sum(slurm_size) filter (is_counted) over (
        partition by resource, from_at, recorded_pool order by unseen_seconds desc, node_name desc, hardware_pool
    -- A guessed size may be too small, so any excess beside one stands for a whole node.
    ) - if(has_guesses, slurm_size - 1, 0),
    false
);
