-- One row for each day, user, account and partition with use, over the whole history.
create or replace view usage as
-- Converting each attempt's times to the site's zone would be far slower than this calendar.
with dates as (
    select
        timezone,
        unnest(range(
            min(epoch(used_from_at))::bigint // 86400 - 2, max(epoch(used_until_at))::bigint // 86400 + 3
        )) as day_number
    from attempts cross join site
    group by timezone
),

days as materialized (
    select
        day_number,
        date '1970-01-01' + day_number::integer as day,
        timezone(timezone, day::timestamp) as from_at,
        timezone(timezone, (day + 1)::timestamp) as to_at,
        (select min(position) from rates where since <= day) as latest_begun
    from dates
),

offsets as (
    select
        min(day_number * 86400 - epoch(from_at)) as least_offset,
        max(day_number * 86400 - epoch(from_at)) as most_offset
    from days
),

-- Each day that an attempt could touch, whichever way the clocks stood.
candidates as (
    select
        cluster, account, user_name, partition_name, used_from_at, used_until_at,
        cpus, gpus * gpu_fraction as gpus, billing, matching_rates,
        unnest(generate_series(
            floor((epoch(used_from_at) + least_offset) / 86400)::bigint,
            floor((epoch(used_until_at) + most_offset) / 86400)::bigint
        )) as day_number
    from attempts cross join offsets
    where has_run
),

daily as (
    select
        cluster, day, account, user_name, partition_name, cpus, gpus, billing,
        shared_seconds(used_from_at, used_until_at, from_at, to_at) as seconds,
        rate_in_force(matching_rates, latest_begun) as position
    from candidates join days using (day_number)
),

summed as (
    select
        cluster, day, account, user_name, partition_name,
        sum(cpus * seconds) / 3600 as cpu_hours,
        sum(gpus * seconds) / 3600 as gpu_hours,
        sum(billing * seconds) / 3600 as billing_hours,
        sum(hourly_charge(rates, cpus, gpus, billing) * seconds) / 3600 as charge
    from daily left join rates using (position)
    where seconds > 0
    group by all
)

select
    cluster, day, department, account, user_name, partition_name,
    cpu_hours, gpu_hours, billing_hours, charge
from summed left join account_departments using (cluster, account);
