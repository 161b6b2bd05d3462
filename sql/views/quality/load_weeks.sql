-- One row for each file of the period's jobs and each stretch to compare: what it added, its last week, and each week before.
create or replace view load_weeks as
with spans as (
    select
        file_id,
        origin,
        epoch(from_at)::bigint // 3600 as from_hour,
        epoch(to_at)::bigint // 3600 as to_hour,
        parse_filename(path) as file
    from unpurged_spans semi join period using (cluster) join (select file_id, origin, path from files) using (file_id)
    -- Beside accounting, a log adds no time.
    qualify origin != 'log' or bool_and(origin = 'log') over ()
),

bounds as (
    select epoch(from_at)::bigint // 3600 as first_hour, epoch(to_at)::bigint // 3600 as last_hour from period
),

-- By the time that they cover, so that the order of loading does not matter.
loads as (
    select
        *,
        greatest(from_hour, max(to_hour) over (
            partition by origin order by to_hour range between unbounded preceding and 1 preceding
        )) as added_hour,
        -- A night's file is judged with the six before it, as weekends are quiet.
        least(added_hour, to_hour - 168) as week_hour
    from spans, bounds
    qualify added_hour < last_hour and to_hour > first_hour
),

left_out as (
    select from_at, to_at from excluded_spans union all select from_at, to_at from cluster_outages
),

covered as (
    select distinct origin, hour
    from (select origin, unnest(range(greatest(from_hour, first_hour - 8760), to_hour + 1)) as hour from spans, bounds)
    anti join left_out on hour * 3600 + 3600 > epoch(from_at) and hour * 3600 < epoch(to_at)
),

-- What a user submits in a minute counts once, so that an array or a script's burst weighs little.
-- These are merged records, since what one file lacks does not matter if another has it.
minutes as (
    select
        epoch(submitted_at)::bigint // 60 as minute,
        bool_or(gpus > 0) as has_gpus,
        count(columns('^(user_name|account|partition_name|qos|state|started_at|cpus|gpus|node_list)$')) > 0
    from merged_records semi join period using (cluster)
    where submitted_at >= period_start() - interval 1 year
        and has_run is not false
        and (origin != 'log' or not exists (from spans where origin != 'log'))
    group by minute, user_name
),

hours as (
    select minute // 60 as hour, count(*) as submitted, count_if(columns(* exclude (minute)))
    from minutes
    group by hour
),

stretches as (
    select file_id, file, origin, 'added' as stretch, added_hour as since, to_hour + 1 as until from loads
    union all
    select file_id, file, origin, 'latest', week_hour, to_hour + 1 from loads
    union all
    select file_id, file, origin, 'before', week_hour - 168 * n, week_hour - 168 * (n - 1) from loads, range(1, 27) as weeks (n)
)

select
    file_id,
    file,
    stretch,
    count(*) as covered_hours,
    coalesce(sum(submitted), 0) as submitted,
    coalesce(sum(has_gpus), 0) as submitted_with_gpus,
    map {
        'user_name': sum(user_name), 'account': sum(account), 'partition_name': sum(partition_name),
        'qos': sum(qos), 'state': sum(state), 'started_at': sum(started_at), 'cpus': sum(cpus),
        'gpus': sum(gpus), 'node_list': sum(node_list)
    } as known_by_column
from stretches
join covered on covered.origin = stretches.origin and hour >= since and hour < until
left join hours using (hour)
group by file_id, file, stretch, since
-- Under six days misses part of the weekly cycle.
having stretch = 'added' or count(*) >= 144;
