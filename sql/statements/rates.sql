-- One row for each rate that an account's jobs paid in a partition during the period.
with spans as (
    select distinct
        account,
        partition_name,
        matching_rates,
        timezone(timezone, greatest(used_from_at, from_at))::date as first_day,
        timezone(timezone, seconds_after(least(used_until_at, to_at), -1))::date as last_day
    from period_attempts join period using (cluster)
    where used_seconds > 0
),

days as (
    select distinct
        account,
        partition_name,
        matching_rates,
        first_day + unnest(range(last_day - first_day + 1))::integer as day
    from spans
),

dated as (
    select
        *,
        (select min(position) from rates where since <= day) as latest_begun
    from days
)

select
    account,
    coalesce(partition_name, 'unknown') as partition_name,
    min(day) as first_day,
    max(day) as last_day,
    cpu_hour,
    gpu_hour,
    billing_hour
from dated join rates on position = rate_in_force(matching_rates, latest_begun)
group by all
order by all;
