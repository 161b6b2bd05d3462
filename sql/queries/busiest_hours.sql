-- In which hours did the most jobs arrive, and who sent them?
-- $top = 20
with arrived as (
    select *, sum(tasks) over (partition by hour_at, user_name) as user_tasks
    from period_attempts
    where is_arrival
)

select hour_at, sum(tasks)::bigint as arrivals, count(distinct submission_id) as submissions,
    first(user_name order by user_tasks desc, user_name) as most_by
from arrived
group by hour_at
order by arrivals desc, hour_at
limit $top::bigint;
