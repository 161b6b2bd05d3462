-- One row for each resource and time that a node with it failed or was drained, and that touches the period. A relapse within an hour is the same incident.
create or replace view node_incidents as
with firsts_flagged as (
    select
        *,
        coalesce(seconds_between(lag(to_at) over in_order, from_at) > 3600, true) as is_first
    from outage_kinds
    where outage_kind in ('failure', 'drain')
    window in_order as (partition by node_name order by from_at)
),

numbered as (
    select *, count(*) filter (is_first) over (partition by node_name order by from_at) as incident
    from firsts_flagged
),

recorded as materialized (
    select
        node_name,
        min(from_at) as from_at,
        arg_max_null(to_at, from_at) as to_at,
        if(count(to_at) = count(*), sum(seconds_between(from_at, to_at)), null) as out_seconds,
        -- A node that is rebooted during a drain has not failed.
        arg_min(outage_kind, from_at) as outage_kind,
        arg_min(reason, from_at) as reason
    from numbered
    group by node_name, incident
),

possibly_failed as (
    select
        resource, attempt_id, ended_at, hardware_pool,
        coalesce(failed_node, job_hosts.node_name) as node_name
    from held_by_resource
    left join (select node_list, node_name from job_hosts) as job_hosts using (node_list)
    where state = 'NODE_FAIL' and ended_at is not null and node_list is not null
),

-- Jobs that a node failed, with no outage on record to account for it.
killed as (
    select
        resource,
        any_value(ended_at) as from_at,
        any_value(hardware_pool) as hardware_pool,
        if(count(distinct possibly_failed.node_name) = 1, any_value(possibly_failed.node_name), null) as node_name
    from possibly_failed left join recorded
        on recorded.node_name = possibly_failed.node_name
        and seconds_between(recorded.from_at, ended_at) >= -900
        and coalesce(seconds_between(recorded.to_at, ended_at) <= 900, true)
    group by resource, attempt_id
    having count(recorded.node_name) = 0
),

-- One failure ends every job on the node, and only some of those name it.
inferred as (
    select * from killed
    window
        same_node as (partition by resource, node_name order by from_at),
        nearby as (partition by resource order by epoch(from_at) range between 60 preceding and 60 following)
    qualify (node_name is not null or count(node_name) over nearby = 0)
        and coalesce(
            seconds_between(lag(from_at) over same_node, from_at) > if(node_name is null, 60, 3600), true
        )
),

incidents as (
    select recorded.*, resource, hardware_pool, true as is_recorded
    from recorded join (select resource, node_name, hardware_pool from period_nodes) using (node_name)
    union all by name
    select *, 'failure' as outage_kind, false as is_recorded from inferred
),

judged as (
    select
        incidents.*,
        -- A power cut or a dead switch is one event, which says nothing about any one node.
        count(*) over (partition by resource order by epoch(from_at) range between 300 preceding and 300 following)
            >= greatest(4, nodes / 10) as is_widespread
    from incidents left join (select resource, count(*) as nodes from period_nodes group by all) using (resource)
)

select judged.*, spans.from_at is not null as is_new
from judged
cross join period
left join covered_spans as spans on judged.from_at between spans.from_at and spans.to_at
where judged.from_at < period.to_at
    and coalesce(if(is_recorded, judged.to_at, judged.from_at) >= period.from_at, true);
