-- How long did each tier wait, against its target?
select
    tier, count, mean_seconds, p50_seconds, p95_seconds, target_seconds,
    100 * within_target_share as percent_within_target, still_pending, left_queue, resource
from wait_stats join tiers using (tier)
where pool is null
order by resource desc, priority_rank, tier;
