-- One row for each partition and each user of each account, with its use of the period.
select
    account,
    grouping(user_name) = 0 as is_user,
    coalesce(user_name, partition_name, 'unknown') as name,
    bool_and(charge is not null) as has_rate,
    sum(cpu_hours) as cpu_hours,
    sum(gpu_hours) as gpu_hours,
    sum(billing_hours) as billing_hours,
    sum(charge) as charge
from usage
where cluster = $cluster and day between $first_day and $last_day
group by account, grouping sets (partition_name, user_name)
order by charge desc, billing_hours desc, gpu_hours desc, cpu_hours desc, name;
