-- One row for each resource and hour of the period, of which at least half is covered and in service.
create or replace view covered_hours as
with overlapped_hours as (
    -- Counted from the period's start, which is a local midnight, as some zones are off by 30 minutes.
    select
        spans.resource,
        spans.from_at,
        spans.to_at,
        period.from_at as origin_at,
        timezone,
        unnest(range(
            floor(seconds_between(period.from_at, spans.from_at) / 3600)::bigint,
            ceil(seconds_between(period.from_at, spans.to_at) / 3600)::bigint
        )) as hour
    from arrival_spans as spans cross join period
),

hours as (
    select *, seconds_after(origin_at, hour * 3600) as hour_at from overlapped_hours
)

select
    resource,
    hour_at,
    hour(timezone(timezone, hour_at)) as hour_of_day,
    isodow(timezone(timezone, hour_at)) as weekday,
    weekday <= 5 and hour_of_day between 8 and 17 as is_working_hour
from hours
group by all
having sum(shared_seconds(from_at, to_at, hour_at, seconds_after(hour_at, 3600))) >= 1800;
