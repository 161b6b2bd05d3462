-- One row for each account and each set of days that was, or is about to be, charged together.
with wanted as (
    select unnest($days::date[]) as day, unnest($charged_in::integer[]) as charged_in
)

select
    account,
    any_value(department) as department,
    charged_in,
    day between $first_day and $last_day as is_in_period,
    sum(cpu_hours) as cpu_hours,
    sum(gpu_hours) as gpu_hours,
    -- The sum over some of the jobs would pass for the whole, unless it is what they are charged for.
    if(bool_and(billing_hours is not null) or exists (from rates where billing_hour > 0 and since <= $last_day),
        sum(billing_hours), null) as billing_hours,
    sum(charge) as charge
from usage join wanted using (day)
where cluster = $cluster
group by all;
