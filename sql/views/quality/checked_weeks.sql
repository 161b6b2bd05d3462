-- One row for each busy week, where the usual week has many users, so that a lone one stands out.
create or replace view checked_weeks as
with weeks as (
    select
        date_trunc('week', timezone(timezone, submitted_at))::date as week,
        count(distinct user_name) as users
    from checked_attempts cross join period
    where user_name is not null and submitted_at >= from_at and submitted_at < to_at
    group by week
    having count(distinct timezone(timezone, submitted_at)::date) >= 3
)

select week, users, 'the week of ' || week as example
from weeks
qualify quantile_cont(users, 0.75) over () >= 5;
