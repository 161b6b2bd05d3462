-- One row for each pool whose capacity is known, with the moment at which it was fullest.
create or replace view checked_capacity as
with used as (
    select resource, pool, moments.from_at, sum(in_use) as in_use
    from (select distinct resource, pool, from_at from (
        select resource, pool, from_at from concurrent_use
        union all select resource, pool, from_at from capacity
    )) as moments
    join (select distinct resource, pool, hardware_pool from concurrent_use) using (resource, pool)
    asof join concurrent_use using (resource, pool, hardware_pool, from_at)
    where moments.from_at < to_at
    group by all
),

fullest as (
    select resource, pool, used.from_at, in_use, round(capacity.capacity, 3) as capacity
    from used asof join capacity using (resource, pool, from_at)
    where capacity_source != 'peak'
    qualify row_number() over (
        partition by resource, pool order by in_use - capacity.capacity desc, used.from_at
    ) = 1
),

latest_jobs as (
    select resource, pool, arg_max(job_id, (used_from_at, attempt_id), 3) as job_ids
    from held_by_resource join fullest using (resource, pool)
    where used_from_at <= from_at and used_until_at > from_at
    group by resource, pool
)

select
    resource,
    pool,
    in_use,
    capacity,
    format(
        '{:g} of {:g}{} in use{} at {}', in_use, capacity,
        if((select count(*) from period_resources) > 1, ' ' || upper(resource) || 's', ''),
        if(pool = 'all', '', ' in ' || pool),
        strftime(timezone(timezone, fullest.from_at), '%Y-%m-%d %H:%M')
    ) || coalesce(', with jobs ' || nullif(array_to_string(job_ids, ', '), ''), '') as example
from fullest cross join (select timezone from period) left join latest_jobs using (resource, pool)
-- Use that was placed from submit times is demand, which may well exceed capacity.
semi join (from totals where placed_from_submit_share < 0.01) using (resource, pool);
