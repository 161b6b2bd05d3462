-- The offset at which a file's jobs repeat those of other files, if it was read in another time zone.
with others as not materialized (
    select records.* from records join files using (file_id)
    where file_id != $file_id and submitted_at between $first_at and $last_at
        -- Two files of epochs cannot disagree about a zone.
        and (has_local_times or (select has_local_times from files where file_id = $file_id))
),

sample as (
    select rowid as record_id, * from records
    where file_id = $file_id
    order by hash(line)
    limit 500
),

-- Zones differ by whole quarters of an hour, and by 26 hours at most.
pairs as (
    select
        record_id,
        sample.job_id,
        sample.run_seconds,
        seconds_between(others.submitted_at, sample.submitted_at) as shift_seconds
    from sample join others
        on sample.cluster = others.cluster
        and sample.job_id is not distinct from others.job_id
        and if(sample.job_id is null, sample.run_seconds, 0)
            = if(others.job_id is null, others.run_seconds, 0)
        and epoch_us(sample.submitted_at) // 1000000 % 900
            = epoch_us(others.submitted_at) // 1000000 % 900
    where abs(shift_seconds) <= 26 * 3600
        and coalesce(sample.user_name = others.user_name, true)
        and coalesce(sample.gpus = others.gpus, true)
        -- A requeue has the same id and a later Submit too, but it is another run.
        and (sample.ended_at is null or others.ended_at is null
            or (sample.run_seconds is not distinct from others.run_seconds
                and sample.state is not distinct from others.state))
),

shifted as (
    from pairs qualify bool_and(shift_seconds != 0) over (partition by record_id)
),

-- Only the jobs in a stretch that other files cover had the chance to match.
overlapping as (
    select count(*) as attempts from sample
    where exists (
        from file_spans
        where file_id != $file_id and cluster = sample.cluster
            and sample.submitted_at between from_at and to_at
    )
),

candidates as (
    select
        shift_seconds,
        count(distinct record_id) as attempts,
        count(distinct job_id) as job_ids,
        count(distinct run_seconds) as run_times
    from shifted
    group by shift_seconds
)

select shift_seconds
from candidates cross join overlapping
-- A change of clocks can split the matches between two offsets.
where candidates.attempts >= 0.4 * overlapping.attempts
    and (job_ids >= least(3, (select count(*) from sample)) or run_times >= 5)
order by candidates.attempts desc, abs(shift_seconds)
limit 1;
