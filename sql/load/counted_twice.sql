-- Another file whose jobs have the times of this one's but were not merged with them, where one of
-- the two is a plain table: its ids or names are its own, or a spreadsheet dropped the seconds.
with nearby as (
    select
        file_id, records.cluster, submitted_at, started_at, run_seconds,
        coalesce(ended_at, seconds_after(submitted_at, run_seconds)) as ended_at
    from records semi join (
        from files
        where file_id = $file_id or origin = 'csv'
            or (select origin = 'csv' from files where file_id = $file_id)
    ) using (file_id)
    -- Short jobs too often have the same times by chance.
    where submitted_at between $first_at and $last_at and run_seconds >= 300
),

-- Times that agree to the second are rare by chance, and those that agree to the minute are not.
grains (seconds, least_share) as (values (1, 0.02), (60, 0.6)),

slots as (
    select
        file_id, cluster, seconds, least_share,
        epoch_ms(submitted_at) // 1000 // seconds as submitted,
        if(seconds = 1, floor(run_seconds), epoch_ms(ended_at) // 1000 // seconds) as ended,
        count(*) as jobs,
        min(run_seconds) as run_seconds
    from nearby cross join grains
    group by all
),

merged_slots as (
    select
        cluster, seconds,
        epoch_ms(submitted_at) // 1000 // seconds as submitted,
        if(
            seconds = 1,
            floor(run_seconds),
            epoch_ms(coalesce(ended_at, seconds_after(submitted_at, run_seconds))) // 1000 // seconds
        ) as ended,
        count(*) as attempts
    from merged_records cross join grains
    where submitted_at between $first_at and $last_at
    group by all
),

sizes as (
    select file_id, seconds, count(*) as slots from slots group by all
),

in_both_files as (
    select other.file_id, seconds, own.least_share, count(*) as slots
    from slots as own
    join slots as other using (cluster, seconds, submitted, ended)
    join merged_slots using (cluster, seconds, submitted, ended)
    where own.file_id = $file_id and other.file_id != $file_id and attempts >= own.jobs + other.jobs
    group by all
    having count(distinct own.run_seconds) >= 3
)

select path
from in_both_files
join files using (file_id)
join sizes as other using (file_id, seconds)
join (from sizes where file_id = $file_id) as own using (seconds)
where in_both_files.slots >= least_share * least(own.slots, other.slots)
order by in_both_files.slots desc, path
limit 1;
