-- One row for each kind of hardware that the period's jobs asked for, with the least size that their use suggests.
create or replace view guessed_capacity as
with sustained as (
    select resource, pool, hardware_pool, in_use
    from (
        select resource, pool, hardware_pool, in_use, sum(seconds_between(from_at, to_at)) as seconds
        from concurrent_use
        where in_use > 0
        group by all
    )
    qualify is_sustained(
        sum(seconds) over (partition by resource, pool, hardware_pool order by in_use desc),
        sum(seconds) over (partition by resource, pool, hardware_pool)
    )
),

guesses as (
    select resource, hardware_pool, sum(in_use) as size
    from (select resource, pool, hardware_pool, max(in_use) as in_use from sustained group by all)
    group by all
    union all
    select resource, hardware_pool, max(if(used_seconds > 0, size, 0)) from held_by_pool group by all
)

select resource, hardware_pool, coalesce(round(max(size), 3), 0) as size from guesses group by all;
