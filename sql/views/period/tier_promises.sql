-- One row for each tier with a target, in each pool and overall: was it met, and what would overturn that?
create or replace view tier_promises as
with promised as (
    select *, unnest([pool, null]) as within_pool from waits where target_seconds is not null
),

judged as (
    select
        within_pool,
        tier,
        target_percentile,
        target_seconds,
        count(wait_seconds) as count,
        count(*) filter (is_within_target) as within_target,
        percentile(list_sort(list(wait_seconds) filter (wait_seconds is not null)), target_percentile)
            as achieved_seconds,
        -- An attempt that gave up early might still have been served in time, so it says nothing.
        percentile(
            list_sort(
                list(coalesce(wait_seconds, unserved_seconds))
                    filter (wait_seconds is not null or unserved_seconds > target_seconds)
            ),
            target_percentile
        ) as with_unserved_seconds,
        achieved_seconds <= target_seconds as is_met
    from promised
    group by within_pool, tier, target_percentile, target_seconds
),

users as (
    select
        within_pool, tier, user_name,
        count(*) as own, count(*) filter (is_within_target) as own_within_target
    from promised
    where wait_seconds is not null and user_name is not null
    group by all
),

-- Only the users who move the share within target the furthest can overturn the verdict.
suspects as (
    select users.within_pool, users.tier, user_name, is_met
    from users join judged
        on judged.tier = users.tier and judged.within_pool is not distinct from users.within_pool
    where own < count
    qualify row_number() over (
        partition by users.within_pool, users.tier
        order by if(is_met, 1, -1) * (within_target - own_within_target) / (count - own), user_name
    ) <= 3
),

without_each as (
    select
        suspects.*,
        target_seconds,
        percentile(list_sort(list(wait_seconds)), target_percentile) as seconds
    from suspects join promised
        on promised.tier = suspects.tier
        and promised.within_pool is not distinct from suspects.within_pool
    where wait_seconds is not null and promised.user_name is distinct from suspects.user_name
    group by suspects.within_pool, suspects.tier, suspects.user_name, is_met, target_seconds,
        target_percentile
),

deciding as (
    from without_each
    where (seconds <= target_seconds) != is_met
    qualify row_number() over (
        partition by within_pool, tier order by abs(seconds - target_seconds) desc, user_name
    ) = 1
)

select
    judged.within_pool as pool,
    judged.tier,
    count,
    achieved_seconds,
    judged.is_met,
    with_unserved_seconds,
    deciding.user_name as deciding_user,
    deciding.seconds as without_user_seconds
from judged left join deciding
    on deciding.tier = judged.tier and deciding.within_pool is not distinct from judged.within_pool;
