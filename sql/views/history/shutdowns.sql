-- One row for each stretch of a day or more in which Slurm's events have nine tenths of a cluster's CPUs and GPUs down.
create or replace view shutdowns as
with outages as (
    -- One that was open in one export has its end in the next.
    select cluster, from_at, max(to_at) as to_at, max(cpus) as cpus, coalesce(max(gpus), 0) as gpus
    from outage_records
    -- Nodes that are yet to come, or are off to save power, are no loss.
    where node_name is not null and not coalesce(regexp_matches(state, '^FUT|~|POWER'), false)
    group by cluster, node_name, from_at
),

changes as (
    select cluster, from_at as moment, cpus, gpus from outages
    union all
    select cluster, to_at, -cpus, -gpus from outages where to_at is not null
),

levels as (
    select cluster, moment, sum(sum(cpus)) over in_order as cpus, sum(sum(gpus)) over in_order as gpus
    from changes
    group by cluster, moment
    window in_order as (partition by cluster order by moment)
),

registered as (
    select
        cluster,
        from_at,
        max(capacity) filter (resource = 'cpu') as cpus,
        coalesce(max(capacity) filter (resource = 'gpu'), 0) as gpus
    from capacity_records
    where gpu_type is null
    group by all
    having cpus > 0
),

turns as (
    select
        levels.cluster,
        moment,
        coalesce(levels.cpus >= 0.9 * registered.cpus and levels.gpus >= 0.9 * registered.gpus, false) as is_down
    from levels asof join registered on registered.cluster = levels.cluster and moment >= from_at
    qualify is_down is distinct from lag(is_down) over (partition by levels.cluster order by moment)
)

select cluster, moment as from_at, lead(moment) over (partition by cluster order by moment) as to_at
from turns
qualify is_down and epoch(to_at) - epoch(from_at) >= 86400;
