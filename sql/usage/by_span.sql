-- Use in each span of days, by department and by account within it. Null stands for all.
with spans as (
    select distinct unnest($first_days)::date as first_day, unnest($last_days)::date as last_day
),

first_uses as (
    select coalesce(account, 'unknown') as account, min(day) as first_used_day
    from usage
    where cluster = $cluster
    group by all
),

by_user as (
    select
        first_day,
        last_day,
        coalesce(department, 'unknown') as department,
        coalesce(account, 'unknown') as account,
        user_name,
        sum(columns(['cpu_hours', 'gpu_hours', 'billing_hours', 'charge'])),
        sum(coalesce(cpu_hours, gpu_hours)) as weight,
        sum(coalesce(cpu_hours, gpu_hours)) filter (billing_hours is null) as without_billing,
        sum(coalesce(cpu_hours, gpu_hours)) filter (charge is null) as without_charge
    from usage join spans on day between first_day and last_day
    where cluster = $cluster
    group by all
)

select
    first_day,
    last_day,
    department,
    account,
    sum(columns(['cpu_hours', 'gpu_hours', 'billing_hours', 'charge'])),
    count(distinct user_name) as users,
    count(distinct account) filter (account != 'unknown') as accounts,
    count(distinct account) filter (account != 'unknown' and first_used_day >= first_day) as new_accounts,
    coalesce(sum(without_billing) / nullif(sum(weight), 0), 0) as without_billing_share,
    coalesce(sum(without_charge) / nullif(sum(weight), 0), 0) as without_charge_share
from by_user join first_uses using (account)
group by first_day, last_day, rollup (department, account);
