-- The first and last moments at which an attempt arrived or held anything, strays and runaways aside.
with timed as (
    select
        least(submitted_at, eligible_at, used_from_at) as first_at,
        greatest(eligible_at, used_until_at) as last_at,
        greatest(submitted_at, ended_at, used_until_at, seconds_after(eligible_at, queued_seconds))
            as last_seen_at
    from attempts
    where cluster = $cluster
)

select min(first_at), max(last_at)
from timed
semi join coverage on cluster = $cluster and is_near(first_at, to_at) and is_near(from_at, last_seen_at);
