-- In which hours did the most jobs arrive, and who sent them?
-- $top = 20
select hour_at, count(*) as arrivals, count(distinct submission_id) as submissions,
    mode(user_name order by user_name) as most_by
from period_attempts
where is_arrival
group by hour_at
order by arrivals desc, hour_at
limit $top::bigint;
