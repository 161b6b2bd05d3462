-- One row for each sreport that overlaps the period, beside the same totals from the loaded records, counted as Slurm counts.
create or replace view sreport_comparison as
with reports as materialized (
    select reported_usage.*
    from reported_usage join period using (cluster) semi join period_resources as measured
        on measured.resource = reported_usage.resource
    where gpu_type is null
        and reported_usage.from_at < period.to_at and reported_usage.to_at > period.from_at
),

held as (
    select
        resource,
        from_at,
        to_at,
        reservation,
        sum(if(resource = 'gpu', gpus, cpus) * shared_seconds(used_from_at, used_until_at, from_at, to_at))
            as seconds,
        -- Slurm 22.05 counts the record after a resize from the job's original Start.
        sum(if(resource = 'gpu', gpus, cpus) * shared_seconds(started_at, used_from_at, from_at, to_at))
            filter (is_continuation and started_at is not null) as resized_seconds
    from (select * exclude (resource) from attempts) join reports using (cluster)
    -- Shards and MPS shares are no gres/gpu to Slurm.
    where has_run and not (resource = 'gpu' and is_gpu_shared)
    group by all
),

jobs_total as (
    select resource, from_at, to_at, sum(seconds) as seconds, sum(resized_seconds) as resized_seconds
    from held
    group by all
),

reserved as (
    select
        resource,
        reports.from_at,
        reports.to_at,
        reservation,
        sum(if(resource = 'gpu', gpus, cpus)
            * shared_seconds(reservations.from_at, reservations.to_at, reports.from_at, reports.to_at))
            as seconds
    from reports join reservations using (cluster)
    where not list_has_any(coalesce(flags, []), ['MAINT', 'IGNORE_JOBS'])
    group by all
),

reserved_idle as (
    select resource, from_at, to_at, sum(greatest(reserved.seconds - coalesce(held.seconds, 0), 0)) as seconds
    from reserved left join held using (resource, from_at, to_at, reservation)
    group by all
),

down as (
    select
        resource,
        reports.from_at,
        reports.to_at,
        sum(if(resource = 'gpu', gpus, cpus)
            * shared_seconds(outage_kinds.from_at, outage_kinds.to_at, reports.from_at, reports.to_at))
            as seconds
    from reports cross join outage_kinds
    where outage_kind in ('failure', 'drain')
    group by all
),

-- Slurm's hourly rollup takes an outage's overlap with a reservation of its node off the outage,
-- even where the overlap is negative. So it adds the time between the two.
gaps as (
    select
        resource,
        reports.from_at,
        reports.to_at,
        seconds_between(least(outages.to_at, booked.to_at), greatest(outages.from_at, booked.from_at))
            as seconds,
        if(resource = 'gpu', outages.gpus, outages.cpus) as size,
        seconds_after(
            reports.from_at,
            floor(seconds_between(reports.from_at, greatest(outages.from_at, booked.from_at)) / 3600) * 3600
        ) as hour_at
    from reports
    join (select cluster, from_at, to_at, unnest(node_names) as node_name from reservations) as booked
        using (cluster)
    join outage_kinds as outages using (node_name)
    where outage_kind in ('failure', 'drain')
        and hour_at >= reports.from_at and hour_at < reports.to_at
        and least(outages.to_at, booked.to_at) > hour_at
    qualify row_number() over (
        partition by resource, reports.from_at, reports.to_at, node_name, outages.from_at, hour_at
        order by booked.from_at desc
    ) = 1
),

miscounted as (
    select resource, from_at, to_at, sum(size * greatest(seconds, 0)) as seconds from gaps group by all
),

disconnected as (
    select
        resource,
        reports.from_at,
        reports.to_at,
        sum(shared_seconds(lost.from_at, lost.to_at, reports.from_at, reports.to_at)) as seconds
    from reports join controller_outages as lost using (cluster)
    group by all
),

covered as (
    select
        resource,
        reports.from_at,
        reports.to_at,
        sum(shared_seconds(coverage.from_at, coverage.to_at, reports.from_at, reports.to_at)) as seconds
    from reports join coverage using (cluster)
    group by all
)

select
    resource,
    from_at,
    to_at,
    rounded_to_seconds,
    coalesce(covered.seconds, 0) / seconds_between(from_at, to_at) as covered_share,
    allocated_seconds,
    coalesce(jobs_total.seconds, 0) as recorded_allocated_seconds,
    coalesce(resized_seconds, 0) as resized_seconds,
    coalesce(reserved_idle.seconds, 0) as idle_reserved_seconds,
    down_seconds,
    if(has_outage_records, coalesce(down.seconds, 0), null) as recorded_down_seconds,
    coalesce(disconnected.seconds * reported_seconds / seconds_between(from_at, to_at), 0)
        as controller_down_seconds,
    coalesce(miscounted.seconds, 0) as reservation_gap_seconds
from reports
cross join outage_evidence
left join jobs_total using (resource, from_at, to_at)
left join reserved_idle using (resource, from_at, to_at)
left join down using (resource, from_at, to_at)
left join miscounted using (resource, from_at, to_at)
left join disconnected using (resource, from_at, to_at)
left join covered using (resource, from_at, to_at);
