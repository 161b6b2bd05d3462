-- One row for each tier with a target, in each pool: was it met, and what would overturn that? Null stands for all.
create or replace view tier_promises as
with promised as (
    select *, unnest([pool, null]) as within_pool from waits where target_seconds is not null
),

counted as (
    select
        resource,
        within_pool,
        tier,
        count(wait_seconds) as count,
        coalesce(sum(eligible_tasks) filter (unserved_seconds > target_seconds), 0)::bigint
            as unserved_past_target,
        sum(eligible_tasks) filter (counted_seconds is not null) as total,
        coalesce(sum(eligible_tasks) filter (is_within_target), 0) as within_target
    from promised
    group by all
),

judged as (
    select counted.*, achieved_seconds, is_met
    from counted left join achieved_waits as achieved
        on achieved.resource = counted.resource and achieved.tier = counted.tier
        and achieved.pool is not distinct from within_pool and week is null
),

users as (
    select
        resource, within_pool, tier, user_name,
        sum(eligible_tasks) as own, coalesce(sum(eligible_tasks) filter (is_within_target), 0) as own_within_target
    from promised
    where counted_seconds is not null and user_name is not null
    group by all
),

-- Only the users who move the share within target the furthest can overturn the verdict.
suspects as (
    select users.resource, users.within_pool, users.tier, user_name, is_met, total - own as others
    from users join judged
        on judged.resource = users.resource and judged.tier = users.tier
        and judged.within_pool is not distinct from users.within_pool
    where own < total
    qualify row_number() over (
        partition by users.resource, users.within_pool, users.tier
        order by if(is_met, 1, -1) * (within_target - own_within_target) / others, user_name
    ) <= 3
),

other_users as (
    select
        suspects.*, target_percentile, target_seconds, counted_seconds,
        sum(eligible_tasks) over (
            partition by suspects.resource, suspects.within_pool, suspects.tier, suspects.user_name
            order by counted_seconds
        ) as up_to
    from suspects join promised
        on promised.resource = suspects.resource and promised.tier = suspects.tier
        and promised.within_pool is not distinct from suspects.within_pool
    where counted_seconds is not null and promised.user_name is distinct from suspects.user_name
),

without_each as (
    select
        resource, within_pool, tier, user_name, is_met, target_seconds,
        weighted_percentile(counted_seconds, up_to, others, target_percentile) as seconds
    from other_users
    group by resource, within_pool, tier, user_name, is_met, target_seconds
),

deciding as (
    from without_each
    where (seconds <= target_seconds) != is_met
    qualify row_number() over (
        partition by resource, within_pool, tier order by abs(seconds - target_seconds) desc, user_name
    ) = 1
)

select
    judged.resource,
    judged.within_pool as pool,
    judged.tier,
    count,
    unserved_past_target,
    achieved_seconds,
    judged.is_met,
    achieved_seconds as with_unserved_seconds,
    deciding.user_name as deciding_user,
    deciding.seconds as without_user_seconds
from judged left join deciding
    on deciding.resource = judged.resource and deciding.tier = judged.tier
    and deciding.within_pool is not distinct from judged.within_pool;
