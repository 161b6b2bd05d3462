-- One row for each tier and resource in which jobs were queued past the target at the latest export,
-- with the ids of those that have waited longest, taking the users in turn and one task of each array.
with targets as (
    select label as tier, max(target_percentile) as percentile, max(target_seconds) as target_seconds
    from rules
    where kind = 'tier'
    group by label
    having not bool_or(is_filler)
),

stuck as (
    select
        attempts.*,
        percentile,
        target_seconds,
        if(gpus > 0, 'gpu', 'cpu') as asked_for,
        seconds_after(eligible_at, queued_seconds) as seen_at,
        row_number() over (
            partition by tier, asked_for, user_name order by queued_seconds desc, attempt_id
        ) as turn,
        row_number() over (
            partition by tier, asked_for, split_part(job_id, '_', 1) order by queued_seconds desc, attempt_id
        ) = 1 as is_first_task
    from attempts join targets using (tier)
    where cluster = $cluster
        and state = 'PENDING'
        and queued_seconds > target_seconds
        -- What only an older export shows as queued may have started since.
        and epoch(seen_at) > (select epoch(max(to_at)) - 86400 from coverage where cluster = $cluster)
        and not regexp_matches(coalesce(reason, ''), $holds)
        -- sacct keeps these reasons after the job is let go, which only Eligible then shows.
        and (coalesce(reason, '') not in ('Dependency', 'BeginTime') or held_seconds > 0)
)

select
    tier,
    asked_for as resource,
    percentile,
    target_seconds,
    sum(eligible_tasks)::bigint as jobs,
    count(distinct user_name) as users,
    max(queued_seconds) as longest_seconds,
    max(seen_at) as seen_at,
    bool_or(origin in ('log', 'sacct', 'jobcomp') and held_seconds is null) as may_be_holds,
    coalesce(
        arg_min(job_id, (turn, -queued_seconds, attempt_id), $most)
            filter (job_id is not null and is_first_task),
        []
    ) as job_ids
from stuck
group by tier, asked_for, percentile, target_seconds
order by longest_seconds / target_seconds desc, tier, resource;
