-- One row for each stretch of the period that no file covers.
create or replace view checked_gaps as
with edges as (
    select from_at, to_at from covered_spans
    -- A review of everything has no bounds but those of its data.
    union all select from_at, from_at from period where kind != 'all'
    union all select to_at, to_at from period where kind != 'all'
),

gaps as (
    select to_at as from_at, lead(edges.from_at) over (order by edges.from_at, edges.to_at) as to_at
    from edges
)

select
    gaps.from_at,
    gaps.to_at,
    seconds_between(gaps.from_at, gaps.to_at) / 3600 as gap_hours,
    strftime(timezone(timezone, gaps.from_at), '%Y-%m-%d %H:%M') || ' to '
        || strftime(timezone(timezone, gaps.to_at), '%Y-%m-%d %H:%M') as example
from gaps cross join period
where gap_hours > 0;
