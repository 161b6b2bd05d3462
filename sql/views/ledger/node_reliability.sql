-- One row for each resource and node, with its failures and the covered time in which one would have been seen.
create or replace view node_reliability as
with present as (
    select
        resource,
        node_name,
        sum(shared_seconds(period_nodes.from_at, period_nodes.to_at, spans.from_at, spans.to_at)) as seconds
    from period_nodes cross join covered_spans as spans
    group by all
),

down as (
    select
        resource,
        node_name,
        sum(shared_seconds(withheld.from_at, withheld.to_at, spans.from_at, spans.to_at)) as seconds
    from (select distinct resource, node_name, from_at, to_at from withheld_nodes where down > 0) as withheld
    cross join covered_spans as spans
    group by all
),

-- Without Slurm's events, a failure shows only while the node runs a job.
runs as (
    select
        resource,
        node_name,
        greatest(used_from_at, max(used_until_at) over earlier) as new_from_at,
        used_until_at
    from held_by_resource join job_hosts using (node_list) cross join outage_evidence
    where has_run and not has_outage_records
    window earlier as (
        partition by resource, node_name order by used_from_at, used_until_at
        rows between unbounded preceding and 1 preceding
    )
),

busy as (
    select resource, node_name, sum(shared_seconds(new_from_at, used_until_at, from_at, to_at)) as seconds
    from runs cross join covered_spans
    group by all
),

failed as (
    select resource, node_name, count(*) as failures, mode(reason order by reason) as reason
    from node_incidents
    where is_new and outage_kind = 'failure' and not is_widespread
    group by all
)

select
    resource,
    node_name,
    hardware_pool,
    node_size,
    present.seconds / 86400 as present_days,
    if(has_outage_records, present.seconds - coalesce(down.seconds, 0), coalesce(busy.seconds, 0))
        / 86400 as node_days,
    coalesce(failures, 0) as failures,
    reason
from period_nodes
cross join outage_evidence
join present using (resource, node_name)
left join down using (resource, node_name)
left join busy using (resource, node_name)
left join failed using (resource, node_name)
where present.seconds > 0;
