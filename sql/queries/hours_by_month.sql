-- How many GPU-hours did each account use in each month, over the whole history?
-- $account = *
with months as (
    select
        *,
        unnest(generate_series(date_trunc('month', used_from_at), used_until_at, interval 1 month))
            as month_at
    from attempts
    where has_run and coalesce(account, '') glob $account
),

clipped as (
    select
        *,
        shared_seconds(used_from_at, used_until_at, month_at, month_at + interval 1 month) / 3600 as hours
    from months
)

select
    cluster,
    strftime(month_at, '%Y-%m') as month,
    account,
    sum(gpus * gpu_fraction * hours) as gpu_hours,
    sum(cpus * hours) as cpu_hours
from clipped
group by all
order by cluster, month, gpu_hours desc, account;
