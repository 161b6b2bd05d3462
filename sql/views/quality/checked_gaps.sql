-- One row for each stretch of the period that no file covers.
create or replace view checked_gaps as
with edges as (
    select from_at, to_at from covered_spans
    -- Excluded days are disclosed, and are no fault of the data.
    union all
    select greatest(excluded_spans.from_at, period.from_at), least(excluded_spans.to_at, period.to_at)
    from excluded_spans join period on excluded_spans.from_at < period.to_at and excluded_spans.to_at > period.from_at
    -- A review of everything has no bounds but those of its data.
    union all select from_at, from_at from period where kind != 'all'
    union all select to_at, to_at from period where kind != 'all'
),

gaps as (
    select
        max(edges.to_at) over (in_order rows unbounded preceding) as from_at,
        lead(edges.from_at) over in_order as to_at
    from edges
    window in_order as (order by edges.from_at, edges.to_at)
)

select
    gaps.from_at,
    gaps.to_at,
    seconds_between(gaps.from_at, gaps.to_at) / 3600 as gap_hours,
    strftime(timezone(timezone, gaps.from_at), '%Y-%m-%d %H:%M') || ' to '
        || strftime(timezone(timezone, gaps.to_at), '%Y-%m-%d %H:%M') as example
from gaps cross join period
where gap_hours > 0;
