-- One row for each stretch in which a node was down or reserved and each kind of hardware in it, with how much. Down comes first.
create or replace view withheld_nodes as
with sizes as (
    from node_capacity
),

members as (
    select reservation, from_at, to_at, unnest(node_names) as node_name, gpus, cpus, is_whole_nodes
    from reservations semi join period using (cluster)
),

reserved as (
    select
        resource,
        node_name,
        members.from_at,
        members.to_at,
        case
            when resource = 'cpu' then coalesce(members.cpus / sum(slurm_size) over whole, 1)
            when members.gpus is not null then members.gpus / sum(slurm_size) over whole
            -- A reservation of some cores holds no GPUs, and one of whole nodes holds them all.
            when is_whole_nodes then 1
            else 0
        end as reserved_share
    from members
    join (
        select resource, node_name, max(slurm_size) as slurm_size
        from (select resource, node_name, from_at, sum(slurm_size) as slurm_size from sizes group by all)
        group by all
    ) using (node_name)
    window whole as (partition by resource, reservation, members.from_at)
),

stretches as (
    select resource, node_name, from_at, to_at, 0 as is_down, reserved_share from reserved
    union all
    -- A node that sleeps to save power wakes on demand, so it is idle.
    select
        resource, node_name, from_at, to_at,
        (outage_kind != 'maintenance')::int, (outage_kind = 'maintenance')::int
    from outage_kinds cross join period_resources
    where outage_kind != 'powered_down'
),

changes as (
    select
        resource,
        node_name,
        unnest([from_at, greatest(from_at, coalesce(to_at, 'infinity'))]) as changed_at,
        unnest([is_down, -is_down]) as down_change,
        unnest([reserved_share, -reserved_share])::decimal(18, 9) as reserved_change
    from stretches
),

levels as (
    select
        resource,
        node_name,
        changed_at,
        lead(changed_at) over in_order as until_at,
        sum(sum(down_change)) over in_order > 0 as is_down,
        least(sum(sum(reserved_change)) over in_order, 1)::double as reserved_share
    from changes
    group by resource, node_name, changed_at
    window in_order as (partition by resource, node_name order by changed_at)
),

clipped as (
    select
        resource,
        node_name,
        hardware_pool,
        -- A node that was retired while down has left the capacity.
        greatest(changed_at, sizes.from_at) as from_at,
        least(until_at, sizes.to_at) as to_at,
        if(is_down, size, 0) as down,
        if(is_down, 0, size * reserved_share) as reserved
    from levels join sizes using (resource, node_name)
    where until_at is not null
)

select * from clipped where from_at < to_at and down + reserved > 0;
