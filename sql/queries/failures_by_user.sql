-- Whose jobs fail the most? Cancellations, timeouts and node failures are not counted.
-- $top = 20
with ended as (
    select *, state in ('FAILED', 'OUT_OF_MEMORY') as has_failed
    from period_attempts
    where is_arrival and has_run and state not in ('RUNNING', 'SUSPENDED')
)

select
    user_name,
    count(*) filter (has_failed) as failed,
    count(*) as attempts,
    100 * failed / count(*) as percent,
    sum(resource_hours) filter (has_failed) as failed_hours,
    resource
from ended
group by resource, user_name
having failed > 0
order by failed desc, user_name, resource
limit $top::bigint;
