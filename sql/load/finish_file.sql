-- Slurm leaves GPUs out of its records unless told to track them, so a file in which no job has any
-- says nothing about them.
update records set gpus = null, requested_gpus = null
where file_id = $file_id
    and not exists (from records where file_id = $file_id and (gpus > 0 or requested_gpus > 0));

insert into file_spans
with events as (
    select
        cluster,
        count(*) as attempts,
        min(coalesce(eligible_at, submitted_at)) as first_arrival_at,
        -- Eligible is left out because a begin time can lie in the future.
        max(submitted_at) as last_submitted_at,
        min(ended_at) as first_ended_at,
        max(greatest(submitted_at, started_at, ended_at)) as last_event_at,
        max(case when has_run or ended_at >= eligible_at then eligible_at end) as last_eligible_at,
        max(seconds_after(started_at, run_seconds + coalesce(suspended_seconds, 0))) as last_seen_at
    from records
    where file_id = $file_id
    group by cluster
),

busy_hours as (
    select distinct cluster, epoch_us(submitted_at) // 3600000000 as hour
    from records join events using (cluster)
    where file_id = $file_id and submitted_at >= first_ended_at
),

lulls as (
    select cluster, max(hours) * 3600 as longest_lull_seconds
    from (
        select cluster, hour - lag(hour) over (partition by cluster order by hour) as hours
        from busy_hours
    )
    group by cluster
),

spans as (
    select
        cluster,
        greatest(last_submitted_at, last_eligible_at) as last_arrival_at,
        -- sacct also lists older jobs that were still running when its window opened.
        if($origin = 'sacct', coalesce(first_ended_at, first_arrival_at), first_arrival_at) as from_at,
        case
            when $origin != 'sacct' then last_arrival_at
            -- Jobs go on ending after the window has closed. Counting that silence would dilute
            -- every rate.
            when attempts >= 100 and longest_lull_seconds is not null
                and seconds_between(last_arrival_at, last_event_at)
                    > greatest(86400, 2 * longest_lull_seconds)
                then last_arrival_at
            else last_event_at
        end as to_at,
        greatest(last_event_at, last_seen_at) as observed_at
    from events left join lulls using (cluster)
)

select $file_id, cluster, least(from_at, to_at), to_at, coalesce($taken_at::timestamptz, observed_at)
from spans
where $from_at::timestamptz is null

union all

-- A window that `collect` asked for is covered even if it held no jobs.
select $file_id, $cluster, $from_at, least($to_at::timestamptz, $taken_at), $taken_at
where $from_at::timestamptz is not null;
