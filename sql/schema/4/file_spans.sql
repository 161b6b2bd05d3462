-- The time that a file's jobs speak for, in each cluster. With no id, for every file.
create macro spans_of_jobs(wanted_file_id) as table
with own as not materialized (
    select *, epoch(submitted_at)::bigint // 60 as minute
    from records
    where wanted_file_id is null or file_id = wanted_file_id
),

-- Minutes with a submission, so that an array or a script's burst weighs little.
minutes as (
    select
        *,
        row_number() over in_order as place,
        count(*) over whole as total,
        minute - lag(minute) over in_order as since_last,
        lead(minute) over in_order - minute as until_next,
        minute - min(minute) over whole as since_first,
        max(minute) over whole - minute as until_last
    from (select distinct file_id, cluster, minute from own)
    window whole as (partition by file_id, cluster), in_order as (whole order by minute)
),

usual as (
    select
        file_id,
        cluster,
        (quantile_disc(minute, 0.75) - quantile_disc(minute, 0.25) + 1) / (count(*) / 2) as usual_gap,
        least(100, count(*) / 10) as most_strays
    from minutes
    group by all
),

-- Strays are a few submissions at either end, a week or more from the rest, in a stretch that
-- would usually hold twenty times as many.
bulk as (
    select
        file_id,
        cluster,
        max(minute) filter (place = 1 or (
            since_last >= 7 * 1440 and place - 1 <= most_strays
            and since_first >= 20 * usual_gap * (place - 1)
        )) as first_minute,
        min(minute) filter (place = total or (
            until_next >= 7 * 1440 and total - place <= most_strays
            and until_last >= 20 * usual_gap * (total - place)
        )) as last_minute
    from minutes join usual using (file_id, cluster)
    group by all
),

-- A job that was submitted long before the rest may still have ended among them.
believed as not materialized (
    select
        own.* replace (case when is_end_credible then ended_at end as ended_at),
        minute >= first_minute as is_in_bulk,
        to_timestamp(epoch(started_at) + run_seconds + coalesce(suspended_seconds, 0)) as seen_at
    from (
        select
            *,
            epoch(ended_at) / 60 between first_minute - 1440 and last_minute + 365 * 1440
                as is_end_credible
        from own join bulk using (file_id, cluster)
    ) as own
    where minute <= last_minute and (minute >= first_minute or is_end_credible is not false)
),

events as (
    select
        file_id,
        cluster,
        count(*) as attempts,
        min(coalesce(eligible_at, submitted_at)) filter (is_in_bulk) as first_arrival_at,
        -- Eligible is left out because a begin time can lie in the future.
        max(submitted_at) as last_submitted_at,
        min(ended_at) as first_ended_at,
        max(greatest(submitted_at, ended_at)) as last_ended_at,
        max(started_at) filter (is_end_credible is not false) as last_started_at,
        max(eligible_at) filter (is_end_credible is not false and (has_run or ended_at >= eligible_at))
            as last_eligible_at,
        max(seen_at) filter (is_end_credible is not false) as last_seen_at
    from believed
    group by all
),

lulls as (
    select file_id, cluster, max(hours) * 3600 as longest_lull_seconds
    from (
        select
            file_id, cluster, hour - lag(hour) over (partition by file_id, cluster order by hour) as hours
        from (
            select distinct file_id, cluster, minute // 60 as hour
            from believed join events using (file_id, cluster)
            where submitted_at >= first_ended_at
        )
    )
    group by all
),

spans as (
    select
        file_id,
        cluster,
        greatest(last_submitted_at, last_eligible_at) as last_arrival_at,
        greatest(last_ended_at, last_started_at) as last_event_at,
        -- sacct also lists older jobs that were still running when its window opened.
        coalesce(case when origin = 'sacct' then first_ended_at end, first_arrival_at) as from_at,
        case
            when origin != 'sacct' then last_arrival_at
            -- Jobs go on ending after the window has closed. Counting that silence would dilute
            -- every rate.
            when attempts >= 100 and longest_lull_seconds is not null
                and epoch(last_event_at) - epoch(last_arrival_at)
                    > greatest(86400, 2 * longest_lull_seconds)
                then last_arrival_at
            else last_event_at
        end as to_at,
        coalesce(taken_at, greatest(last_event_at, last_seen_at)) as observed_at
    from events
    join (select file_id, origin, taken_at from files) using (file_id)
    left join lulls using (file_id, cluster)
)

select file_id, cluster, least(from_at, to_at) as from_at, to_at, observed_at from spans;

-- Format 3 let a stray row stretch its file's span. What `collect` saved has its own window and time.
create temp table stretched_spans as
from file_spans semi join (from files where taken_at is null) using (file_id);

delete from file_spans where file_id in (select file_id from stretched_spans);

insert into file_spans by name
from spans_of_jobs(null) where file_id in (select file_id from stretched_spans);

update merged_records
set observed_at = seen.observed_at
from (
    select cluster, submitted_at, max(observed_at) as observed_at
    from records join file_spans using (file_id, cluster)
    group by all
) as seen
where (merged_records.cluster, merged_records.submitted_at) = (seen.cluster, seen.submitted_at)
    and merged_records.observed_at > seen.observed_at;

drop table stretched_spans;
