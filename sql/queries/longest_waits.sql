-- Which jobs waited the longest, whether or not they ever started?
-- $top = 20
-- $tier = *
select
    job_id, user_name, tier, pool, size, nodes, eligible_at, queued_seconds / 3600 as queued_hours, state,
    resource
from period_attempts
where is_arrival and queued_seconds > 0 and tier glob $tier
order by queued_seconds desc, attempt_id
limit $top::bigint;
