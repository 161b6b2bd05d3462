-- One row for each pool, with why the covered capacity that no job held stood unused.
create or replace view unused_capacity as
with pools as materialized (
    select resource, pool, from_at, to_at, capacity from capacity
),

stretches as (
    select resource, pool, 'capacity' as kind, from_at, to_at, capacity as amount from pools
    union all
    select resource, pool, 'covered', from_at, to_at, 1
    from (select distinct resource, pool from pools) cross join covered_spans
    union all
    select resource, pool, unnest(['down', 'reserved']), from_at, to_at, unnest([down, reserved]) * hardware_share
    from withheld_nodes join hardware_shares using (resource, hardware_pool)
    union all
    select
        resource, pool, unnest(['stranded', 'stranded by filler']), from_at, to_at,
        unnest([stranded, stranded_by_filler]) * hardware_share
    from stranded_gpus join hardware_shares using (resource, hardware_pool)
    union all
    select resource, pool, if(is_in_reservation, 'used in reservation', 'used'), used_from_at, used_until_at, size
    from held_by_pool
    union all
    select
        resource, pool, 'wanted', eligible_at, seconds_after(eligible_at, queued_seconds),
        size * if(has_run, 1, eligible_tasks)
    from period_attempts
    -- Filler waits by design.
    where not is_filler
),

changes as (
    select
        resource,
        pool,
        kind,
        unnest([epoch_us(from_at), epoch_us(to_at)]) as changed_us,
        -- Exact decimals, so that slices of GPUs add back to nothing.
        unnest([amount, -amount])::decimal(18, 8) as change
    from stretches
    where from_at < to_at and amount > 0
),

netted as (
    select
        resource,
        pool,
        changed_us,
        sum(if(kind = 'capacity', change, 0)) as capacity,
        sum(if(kind = 'covered', change, 0)) as covered,
        sum(if(kind in ('used', 'used in reservation'), change, 0)) as used,
        sum(if(kind = 'down', change, 0)) as down,
        sum(case kind when 'reserved' then change when 'used in reservation' then -change else 0 end)
            as reserved,
        sum(if(kind = 'stranded', change, 0)) as stranded,
        sum(if(kind = 'stranded by filler', change, 0)) as stranded_by_filler,
        sum(if(kind = 'wanted', change, 0)) as wanted
    from changes
    group by all
),

levels as (
    select
        resource,
        pool,
        (lead(changed_us) over in_order - changed_us) / 3.6e9 as hours,
        (sum(columns('^(capacity|covered|used|down|reserved|stranded.*|wanted)$')) over in_order)::double
    from netted
    window in_order as (partition by resource, pool order by changed_us rows unbounded preceding)
),

divided as (
    select
        *,
        greatest(capacity - used, 0) as free,
        least(down, free) as free_down,
        least(greatest(reserved, 0), free - free_down) as free_reserved,
        least(stranded, free - free_down - free_reserved) as free_stranded,
        free - free_down - free_reserved - free_stranded as idle
    from levels
    where covered > 0
)

select
    resource,
    pool,
    sum(capacity * hours) as capacity_hours,
    sum(free_down * hours) as down_hours,
    sum(free_reserved * hours) as reserved_hours,
    sum(free_stranded * hours) as stranded_hours,
    sum(least(stranded_by_filler, free_stranded) * hours) as stranded_by_filler_hours,
    sum(if(wanted > 0, idle, 0) * hours) as idle_with_queue_hours,
    sum(least(wanted, idle) * hours) as wanted_idle_hours,
    sum(if(wanted > 0, 0, idle) * hours) as idle_without_queue_hours,
    sum(greatest(used - capacity, 0) * hours) as beyond_capacity_hours
from divided
group by resource, pool;
