-- One row for each covered piece of a day, or of an hour or a minute where the data is short.
create or replace view covered_bins as
with scale as (
    select case
        when sum(covered_seconds) >= 14 * 86400 then 'day'
        when sum(covered_seconds) >= 6 * 3600 then 'hour'
        else 'minute'
    end as bin
    from covered_spans
),

days as (
    select
        spans.from_at,
        spans.to_at,
        timezone,
        unnest(generate_series(
            date_trunc('day', timezone(timezone, spans.from_at)),
            timezone(timezone, spans.to_at),
            interval 1 day
        )) as midnight
    from covered_spans as spans cross join period cross join scale
    where bin = 'day'
),

steps as (
    select
        spans.from_at,
        spans.to_at,
        period.from_at as origin_at,
        if(bin = 'hour', 3600, 60) as step_seconds,
        unnest(range(
            floor(seconds_between(period.from_at, spans.from_at) / step_seconds)::bigint,
            ceil(seconds_between(period.from_at, spans.to_at) / step_seconds)::bigint
        )) as step
    from covered_spans as spans cross join period cross join scale
    where bin != 'day'
),

bins as (
    select
        from_at,
        to_at,
        timezone(timezone, midnight) as bin_at,
        timezone(timezone, midnight + interval 1 day) as next_bin_at
    from days
    union all
    select
        from_at,
        to_at,
        seconds_after(origin_at, step * step_seconds),
        seconds_after(origin_at, (step + 1) * step_seconds)
    from steps
)

select bin, bin_at, greatest(from_at, bin_at) as from_at, least(to_at, next_bin_at) as to_at
from bins cross join scale
where bin_at < bins.to_at;
