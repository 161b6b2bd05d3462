-- One row for each tier in the period, with its promise if the config makes one.
create or replace view tiers as
with seen as (
    select tier, median(priority) as usual_priority from period_attempts group by tier
),

configured as (
    select
        label as tier,
        min(position) as position,
        max(target_percentile) as percentile,
        max(target_seconds) as seconds,
        bool_or(is_filler) as is_marked_filler,
        bool_or(is_interactive) as is_marked_interactive
    from rules
    where kind = 'tier'
    group by label
)

select
    tier,
    -- Tiers that nothing tells apart share a rank.
    dense_rank() over (
        order by coalesce(is_marked_filler, false), position nulls last, usual_priority desc nulls last
    ) as priority_rank,
    coalesce(is_marked_filler, false) as is_filler,
    coalesce(is_marked_interactive, false) or tier ilike '%interactive%' as is_interactive,
    if(is_filler, null, percentile) as target_percentile,
    if(is_filler, null, seconds) as target_seconds,
    false as is_default_target
from seen left join configured using (tier);
