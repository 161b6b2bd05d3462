-- One row for each resource and stretch of `counted_spans` in which it was in service. Rates and demand are over these.
create or replace view service_spans as
with counted as (
    select resource, from_at, to_at
    from counted_spans semi join period using (cluster) cross join period_resources
),

-- Each outage lies within one counted span, and they do not overlap, so starts and ends pair up.
starts as (
    select resource, from_at, row_number() over (partition by resource order by from_at) as place
    from (select resource, from_at from counted union all select resource, to_at from cluster_outages)
),

ends as (
    select resource, to_at, row_number() over (partition by resource order by to_at) as place
    from (select resource, to_at from counted union all select resource, from_at from cluster_outages)
)

select resource, from_at, to_at from starts join ends using (resource, place) where from_at < to_at;
