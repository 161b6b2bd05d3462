-- One row for each stretch of `counted_spans` in which the period's cluster was in service. Rates and demand are over these.
create or replace view service_spans as
with counted as (
    from counted_spans semi join period using (cluster)
),

-- Each outage lies within one counted span, and they do not overlap, so starts and ends pair up.
starts as (
    select from_at, row_number() over (order by from_at) as place
    from (select from_at from counted union all select to_at from cluster_outages)
),

ends as (
    select to_at, row_number() over (order by to_at) as place
    from (select to_at from counted union all select from_at from cluster_outages)
)

select from_at, to_at from starts join ends using (place) where from_at < to_at;
