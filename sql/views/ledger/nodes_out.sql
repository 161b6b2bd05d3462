-- One row for each kind of hardware and number of its nodes, with the covered time in which just so many were out. Widespread outages are left out.
create or replace view nodes_out as
with own as (
    select withheld.resource, withheld.hardware_pool, withheld.from_at, withheld.to_at
    from withheld_nodes as withheld
    join node_incidents as incidents
        on incidents.resource = withheld.resource
        and incidents.node_name = withheld.node_name
        and withheld.from_at >= incidents.from_at
        and withheld.from_at < coalesce(incidents.to_at, 'infinity')
    where down > 0 and is_recorded and not is_widespread
),

changes as (
    select resource, hardware_pool, unnest([from_at, to_at]) as changed_at, unnest([1, -1]) as change from own
),

levels as (
    select
        resource,
        hardware_pool,
        changed_at,
        lead(changed_at) over in_order as until_at,
        (sum(sum(change)) over in_order)::bigint as nodes
    from changes
    group by resource, hardware_pool, changed_at
    window in_order as (partition by resource, hardware_pool order by changed_at)
)

select resource, hardware_pool, nodes, sum(shared_seconds(changed_at, until_at, from_at, to_at)) as out_seconds
from levels cross join covered_spans
where nodes > 0
group by all;
