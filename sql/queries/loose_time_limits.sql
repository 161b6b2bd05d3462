-- Who asks for far more time than they use, which starves backfill?
-- $top = 20
select
    user_name,
    count(*) as completed,
    median(time_limit_seconds) / 3600 as median_limit_hours,
    median(run_seconds) / 3600 as median_run_hours,
    sum(size * greatest(0, time_limit_seconds - run_seconds)) / 3600 as unused_resource_hours,
    resource
from period_attempts
where is_arrival and state = 'COMPLETED' and time_limit_seconds is not null
group by resource, user_name
qualify row_number() over (partition by resource order by unused_resource_hours desc, user_name) <= $top::bigint
order by resource desc, unused_resource_hours desc, user_name;
