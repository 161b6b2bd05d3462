-- Which users used the most GPU-hours?
-- $top = 20
select
    user_name,
    string_agg(distinct account, ', ' order by account) as accounts,
    sum(resource_hours) as resource_hours,
    100 * sum(resource_hours) / nullif(sum(sum(resource_hours)) over (), 0) as percent,
    count(*) filter (is_arrival and has_run) as attempts
from period_attempts
group by user_name
order by resource_hours desc nulls last, user_name
limit $top::bigint;
