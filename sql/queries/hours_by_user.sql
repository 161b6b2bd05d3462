-- Which users used the most GPU-hours, or CPU-hours?
-- $top = 20
with summed as (
    select
        user_name,
        string_agg(distinct account, ', ' order by account) as accounts,
        sum(resource_hours) as resource_hours,
        100 * sum(resource_hours) / nullif(sum(sum(resource_hours)) over (partition by resource), 0) as percent,
        count(*) filter (is_arrival and has_run) as attempts,
        resource
    from held_by_resource
    group by resource, user_name
)

from summed
qualify row_number() over (partition by resource order by resource_hours desc nulls last, user_name) <= $top::bigint
order by resource desc, resource_hours desc nulls last, user_name;
