-- One row for each pool and each tier in it, with what the formulas need. Null stands for all but filler.
create or replace view queue_inputs as
with served as (
    select
        pool,
        tier,
        size,
        wait_seconds,
        job_class = 'interactive' as is_interactive,
        -- A runaway's run time is a fault in the books, so its limit is the most that it can have run.
        if(is_runaway, time_limit_seconds, seconds_between(used_from_at, used_until_at)) as seconds,
        seconds_between(
            lag(eligible_at) over (partition by pool, span_at order by eligible_at, attempt_id), eligible_at
        ) as gap_seconds
    from period_attempts
    where span_at is not null and not is_filler and seconds > 0 and size > 0
)

select
    pool,
    tier,
    count(*) as count,
    count(*) * 3600 / (select sum(covered_seconds) from covered_spans) as mean_per_hour,
    if(tier is null, cv(gap_seconds), null) as interarrival_cv,
    avg(seconds) as mean_run_seconds,
    cv(seconds) as run_cv,
    avg(size * seconds) as mean_work_seconds,
    cv(size * seconds) as work_cv,
    sum(size * seconds) / sum(seconds) as mean_size,
    avg(is_interactive::int) as interactive_share,
    avg(wait_seconds) as mean_seconds,
    quantile_cont(wait_seconds, 0.95) as p95_seconds
from served
group by pool, rollup (tier);
