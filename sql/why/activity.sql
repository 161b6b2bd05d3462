-- One row: when a user's, or some accounts', jobs were last eligible or queued, and since when any still is.
select
    count(*) as attempts,
    max(seconds_after(eligible_at, coalesce(queued_seconds, 0))) as last_queued_at,
    min(eligible_at) filter (
        state = 'PENDING'
        and epoch(eligible_at) + queued_seconds
            > (select epoch(max(to_at)) - 86400 from coverage where cluster = $cluster)
    ) as queued_since_at,
    count(*) filter (state = 'PENDING' and eligible_at is null) as held_jobs
from attempts
where cluster = $cluster
    and ($user_name::varchar is null or user_name = $user_name)
    and ($accounts::varchar[] is null or list_contains($accounts, account));
