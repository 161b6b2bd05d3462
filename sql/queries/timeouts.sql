-- Whose jobs run into their time limits, and how many GPU-hours or CPU-hours do those take?
-- $top = 20
with summed as (
    select user_name, name, count(*) as timeouts, sum(resource_hours) as resource_hours, resource
    from period_attempts
    where state = 'TIMEOUT'
    group by all
)

from summed
qualify row_number() over (partition by resource order by resource_hours desc, user_name, name) <= $top::bigint
order by resource desc, resource_hours desc, user_name, name;
