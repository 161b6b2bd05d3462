-- One row for each pool and day, covered and in service, of the three years up to the period's end, with the work that arrived. Filler is left out.
create or replace view daily_demand as
with calendar as (
    select
        unnest(range(
            timezone(timezone, to_at)::date - interval 3 year, timezone(timezone, to_at)::date, interval 1 day
        )) as midnight,
        timezone
    from period
),

days as (
    select
        resource,
        midnight::date as day,
        sum(shared_seconds(
            from_at, to_at, timezone(timezone, midnight), timezone(timezone, midnight + interval 1 day)
        )) as covered_seconds
    from calendar cross join service_spans
    group by resource, day
    having covered_seconds >= 0.75 * 86400
),

arrived as (
    select
        measured.resource,
        -- A GPU job's cores are demand on its nodes' CPUs.
        if(measured.resource = measured_resource, pool, cpu_pool) as pool,
        tier,
        timezone(timezone, eligible_at)::date as day,
        if(measured.resource = 'gpu', gpus * gpu_fraction, cpus) as size,
        eligible_tasks,
        time_limit_seconds,
        state in ('PENDING', 'RUNNING', 'SUSPENDED') as is_unfinished,
        seconds_between(used_from_at, used_until_at) as held_seconds
    from attempts
    join period using (cluster)
    join period_resources as measured on measured.resource in (measured_resource, 'cpu')
    where eligible_at >= period_start() - interval '3 years 2 days' and eligible_at < to_at
        and size > 0 and tier not in (select label from rules where is_filler)
),

-- Without a guess at the jobs that have not finished, a growing queue would look like falling demand.
guessed as (
    select
        *,
        avg(held_seconds) filter (is_unfinished is not true) over (partition by resource, pool, tier)
            as usual_seconds
    from arrived
),

summed as (
    select
        resource,
        pool,
        day,
        sum(eligible_tasks * size * if(
            is_unfinished, greatest(held_seconds, least(usual_seconds, time_limit_seconds)), held_seconds
        )) as work_seconds
    from guessed
    group by all
)

select resource, pool, day, round(coalesce(work_seconds, 0) / covered_seconds, 6) as demand
from (select distinct resource, pool from summed)
join days using (resource)
left join summed using (resource, pool, day);
