-- One row for each resource and stretch of the two years up to the period's end in which it was out of service.
create or replace view cluster_outages as
with hours as (
    select
        epoch_us(used_from_at) // 3600000000 as hour,
        coalesce(gpus > 0, false) as has_gpus,
        min(used_from_at) as first_started_at,
        max(used_until_at) as last_ended_at
    from attempts join period using (cluster)
    where has_run and may_last_until(period_start() - interval 2 year, eligible_at, started_at, ended_at)
    group by all
),

-- When no job at all ran, and when none that held the resource did.
lulls as (
    select
        resource,
        counts_all_jobs,
        max(last_ended_at) over (in_order rows between unbounded preceding and 1 preceding) as from_at,
        first_started_at as to_at,
        seconds_between(min(first_started_at) over whole, max(first_started_at) over whole)
            / count(*) over whole as usual_seconds
    from period_resources
    cross join (values (true), (false)) as kinds (counts_all_jobs)
    join hours on counts_all_jobs or resource = 'cpu' or has_gpus
    window whole as (partition by resource, counts_all_jobs), in_order as (whole order by first_started_at)
),

-- Time that no file covers is a gap, and no outage.
covered as (
    select
        resource,
        counts_all_jobs,
        usual_seconds,
        greatest(lulls.from_at, spans.from_at) as since_at,
        least(lulls.to_at, spans.to_at) as until_at,
        seconds_between(since_at, until_at) as seconds
    from lulls cross join (from counted_spans semi join period using (cluster)) as spans
    where lulls.from_at is not null and seconds >= 86400
),

sized as (
    select
        resource, node_name,
        if(resource = 'gpu', gpus, cpus) as node_size,
        sum(node_size) over (partition by resource) as total_size
    from nodes semi join period using (cluster) cross join period_resources
),

-- On record: half or more of the capacity was down.
recorded as (
    select resource, since_at, until_at
    from covered
    join outage_kinds on from_at < until_at and coalesce(to_at > since_at, true)
    join sized using (resource, node_name)
    where not counts_all_jobs and outage_kind not in ('powered_down', 'absent')
    group by resource, since_at, until_at, seconds, total_size
    having sum(node_size * shared_seconds(since_at, until_at, from_at, to_at))
        >= seconds * total_size / 2
),

-- Not on record: a week or more, and twenty times the usual time between hours with a start.
silent as (
    select resource, since_at, until_at
    from covered
    where counts_all_jobs and seconds >= greatest(7 * 86400, 20 * usual_seconds)
),

-- The few jobs with which admins try the nodes do not end a shutdown.
shut as (
    select
        resource,
        greatest(shutdowns.from_at, spans.from_at) as since_at,
        least(shutdowns.to_at, spans.to_at) as until_at
    from shutdowns join counted_spans as spans using (cluster) semi join period using (cluster)
    cross join period_resources
    where since_at < until_at
),

marked as (
    select
        *,
        since_at > max(until_at) over (
            partition by resource order by since_at, until_at rows between unbounded preceding and 1 preceding
        ) as follows_service
    from (
        select *, true as is_recorded from recorded
        union all select *, true from shut
        union all select *, false from silent
    )
)

select resource, min(since_at) as from_at, max(until_at) as to_at, bool_or(is_recorded) as is_recorded
from (
    select *, count(*) filter (follows_service) over (partition by resource order by since_at, until_at) as outage
    from marked
)
group by resource, outage;
