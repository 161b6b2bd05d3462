-- One row for each resource: the period's jobs that span nodes, and how many of them started in pieces.
create or replace view gang_starts as
with gangs as (
    -- The components of a heterogeneous job are separate records. Other jobs have one start.
    select
        resource,
        seconds_between(min(started_at), max(started_at)) as spread_seconds,
        count(*) as components
    from period_attempts
    where is_arrival and started_at is not null and (nodes > 1 or contains(job_id, '+'))
    group by resource, if(contains(job_id, '+'), submission_id, attempt_id)
)

select
    resource,
    count(components) as gangs,
    count(*) filter (components > 1) as heterogeneous_gangs,
    count(*) filter (spread_seconds > 60) as staggered_gangs
from period_resources left join gangs using (resource)
group by resource;
