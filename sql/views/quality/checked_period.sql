-- One row: the facts about the period's data as a whole that the checks judge.
create or replace view checked_period as
with covered as (
    select coalesce(sum(covered_seconds), 0) as covered_seconds from covered_spans
),

missing as (
    select coalesce(sum(gap_hours), 0) * 3600 as seconds from checked_gaps
),

user_count as (
    select nullif(count(distinct user_name), 0) as users from checked_attempts
),

rejected as (
    select
        sum(unreadable_rows)::bigint as unreadable_rows,
        sum(unreadable_rows) / nullif(sum(input_rows), 0) as rejected_share
    from period_files
    where origin != 'cluster'
    -- A log's many lines would hide a bad export beside it.
    group by origin = 'log'
    order by rejected_share desc nulls last
    limit 1
)

select
    covered_seconds,
    coalesce(covered_seconds / nullif(covered_seconds + missing.seconds, 0), 0) as covered_share,
    users,
    coalesce(unreadable_rows, 0) as unreadable_rows,
    coalesce(rejected_share, 0) as rejected_share
from covered cross join missing cross join user_count left join rejected on true;
