-- Whose jobs run into their time limits, and how many GPU-hours do those take?
-- $top = 20
select user_name, name, count(*) as timeouts, sum(resource_hours) as resource_hours
from period_attempts
where state = 'TIMEOUT'
group by all
order by resource_hours desc, user_name, name
limit $top::bigint;
