-- Rebuilds every attempt that the changed records could belong to, from all of its records. So the
-- result depends on which files are loaded, never on their order.

-- A log can time a submission a second or two off, so the job's other records count as changed too.
create temp table touched as
select cluster, submitted_at from changed
union
select cluster, submitted_at from records semi join changed using (cluster, job_id_raw);

create temp table keyed as
with sourced as not materialized (
    select records.rowid as record_id, records.*, origin
    from records join files using (file_id)
),

-- The submit time that a better source gives the same attempt.
aligned as (
    select
        rough.record_id,
        arg_min(
            better.submitted_at,
            (better.origin != 'sacct', abs(seconds_between(better.submitted_at, rough.submitted_at)),
                better.submitted_at)
        ) as submitted_at
    from sourced as rough join sourced as better using (cluster, job_id_raw)
    where rough.origin in ('jobcomp', 'log')
        and better.origin in ('sacct', 'jobcomp') and better.origin != rough.origin
        and (abs(seconds_between(better.submitted_at, rough.submitted_at)) <= 2
            or abs(seconds_between(better.started_at, rough.started_at)) <= 2)
    group by rough.record_id
),

candidates as not materialized (
    from (
        select sourced.* replace (coalesce(aligned.submitted_at, sourced.submitted_at) as submitted_at)
        from sourced left join aligned using (record_id)
    )
    semi join touched using (cluster, submitted_at)
),

-- An array's unstarted range has the array's raw id, and goes on as its last task.
tasks as not materialized (
    select
        record_id, cluster, submitted_at, job_id_raw,
        regexp_replace(job_id, '_\[(?:.*[-,])?(\d+)(?:%\d+)?\]$', '_\1') as task_id,
        try_cast(regexp_extract(job_id, '^(\d+)_\[', 1) as bigint) as array_id
    from candidates
    where origin != 'csv'
),

without_raw_id as (
    from tasks where job_id_raw is null
),

lenders as (
    from tasks semi join without_raw_id using (cluster, submitted_at) where job_id_raw is not null
),

borrowed as (
    select
        own.record_id,
        own.cluster,
        own.submitted_at,
        coalesce(min(heir.job_id_raw), min(same.job_id_raw))::varchar as raw_id,
        any_value(own.task_id) as task_id
    from without_raw_id as own
    left join lenders as same using (cluster, submitted_at, task_id)
    left join lenders as heir
        on (heir.cluster, heir.submitted_at) = (own.cluster, own.submitted_at)
        and heir.job_id_raw = own.array_id
    group by all
),

contents as (
    select
        record_id, file_id, cluster, submitted_at,
        md5(to_json((
            job_id, job_id_raw, name, user_name, account, partition_name, qos, state,
            epoch_us(eligible_at), epoch_us(started_at), epoch_us(ended_at), run_seconds,
            coalesce(gpus, 0), gpu_type, cpus, memory_mib, nodes
        )))[:16] as content
    from candidates
    where origin = 'csv'
)

select record_id, cluster, submitted_at, job_id_raw::varchar as attempt_key
from candidates
where job_id_raw is not null and origin != 'csv'

union all
select record_id, cluster, submitted_at, coalesce(raw_id, task_id, '') from borrowed

-- In a plain CSV, identical rows are different jobs.
union all
select
    record_id, cluster, submitted_at,
    content || '#' || row_number() over (partition by file_id, cluster, submitted_at, content)
from contents;

create temp table repeated as
select cluster, submitted_at, attempt_key from keyed group by all having count(*) > 1;

create temp view keyed_records as
select records.* replace (keyed.submitted_at as submitted_at), attempt_key, origin, observed_at
from records
join keyed on record_id = records.rowid
join files using (file_id)
left join file_spans on file_spans.file_id = records.file_id and file_spans.cluster = records.cluster;

delete from merged_records using touched
where merged_records.cluster = touched.cluster and merged_records.submitted_at = touched.submitted_at;

insert into merged_records by name
select * exclude (file_id, line), 1 as versions
from keyed_records anti join repeated using (cluster, submitted_at, attempt_key);

insert into merged_records by name
with staged as (
    select
        *,
        coalesce(ended_at is not null or state not in ('PENDING', 'RUNNING', 'SUSPENDED'), false)
            as has_ended,
        case origin when 'log' then 0 when 'jobcomp' then 1 else 2 end as trust
    from keyed_records semi join repeated using (cluster, submitted_at, attempt_key)
),

ranked as (
    select
        * exclude (file_id, line, has_ended, trust) replace (
            -- jobcomp has the GPUs that a job asked for, which may be fewer than it was given.
            if(origin = 'jobcomp' and bool_or(origin = 'sacct' and has_run and gpus > 0) over attempt,
                null, gpus) as gpus
        ),
        row_number() over (
            partition by cluster, submitted_at, attempt_key
            order by
                has_ended desc,
                -- Once an attempt has ended, a later time in a log is only the log's delay.
                if(has_ended, trust, 0) desc,
                has_run desc nulls last,
                seconds_after(started_at, run_seconds + coalesce(suspended_seconds, 0))
                    desc nulls last,
                trust desc, observed_at desc, file_id, line
        ) as rank
    from staged
    window attempt as (partition by cluster, submitted_at, attempt_key)
)

select
    cluster,
    submitted_at,
    attempt_key,
    max(observed_at) as observed_at,
    -- Two accounts of a finished attempt should agree. If they do not, they are two jobs on one key.
    greatest(
        1,
        count(distinct user_name) filter (origin not in ('log', 'jobcomp')),
        count(distinct ended_at) filter (origin not in ('log', 'jobcomp'))
    ) as versions,
    -- arg_min passes over nulls, so each column comes from the best record that has it.
    arg_min(columns(* exclude (cluster, submitted_at, attempt_key, observed_at, rank)), rank)
from ranked
group by cluster, submitted_at, attempt_key;
