-- Gives each record that the changed ones could share an attempt with that attempt's key. A row of a
-- table that has no id of its own gets one from its content, which match_by_content/ may change.

-- A log can time a submission a second or two off, so the job's other records count as changed too.
create temp table touched as
select cluster, submitted_at from changed
union
select cluster, submitted_at from records semi join changed using (cluster, job_id_raw);

create temp table keyed as
with known_origins as not materialized (
    select
        records.rowid as record_id,
        records.*,
        origin,
        origin != 'csv' or (not has_shared_ids and coalesce(job_id, job_id_raw::varchar) is not null)
            as has_own_id
    from records join files using (file_id)
),

-- The submit time that a better source gives the same attempt.
aligned as (
    select
        rough.record_id,
        arg_min(
            better.submitted_at,
            (-trust(better.origin), abs(seconds_between(better.submitted_at, rough.submitted_at)),
                better.submitted_at)
        ) as submitted_at
    from known_origins as rough join known_origins as better using (cluster, job_id_raw)
    where rough.origin in ('jobcomp', 'log')
        and better.origin in ('sacct', 'csv', 'jobcomp') and better.origin != rough.origin
        and (abs(seconds_between(better.submitted_at, rough.submitted_at)) <= 2
            or abs(seconds_between(better.started_at, rough.started_at)) <= 2)
    group by rough.record_id
),

candidates as not materialized (
    from (
        select known_origins.* replace (coalesce(aligned.submitted_at, known_origins.submitted_at) as submitted_at)
        from known_origins left join aligned using (record_id)
    )
    semi join touched using (cluster, submitted_at)
),

-- An array's unstarted range has the array's raw id, and goes on as its last task.
tasks as not materialized (
    select
        record_id, file_id, cluster, submitted_at, job_id_raw,
        regexp_replace(job_id, '_\[(?:.*[-,])?(\d+)(?:%\d+)?\]$', '_\1') as task_id,
        try_cast(regexp_extract(job_id, '^(\d+)_\[', 1) as bigint) as array_id
    from candidates
    where has_own_id
),

without_raw_id as (
    from tasks where job_id_raw is null
),

tasks_with_raw_id as (
    from tasks semi join without_raw_id using (cluster, submitted_at) where job_id_raw is not null
),

given_raw_id as (
    select
        own.record_id,
        own.file_id,
        own.cluster,
        own.submitted_at,
        coalesce(min(last_task.job_id_raw), min(same.job_id_raw))::varchar as raw_id,
        any_value(own.task_id) as task_id
    from without_raw_id as own
    left join tasks_with_raw_id as same using (cluster, submitted_at, task_id)
    left join tasks_with_raw_id as last_task
        on (last_task.cluster, last_task.submitted_at) = (own.cluster, own.submitted_at)
        and last_task.job_id_raw = own.array_id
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
    where not has_own_id
)

select record_id, file_id, cluster, submitted_at, has_own_id, job_id_raw::varchar as attempt_key
from candidates
where job_id_raw is not null and has_own_id

union all
select record_id, file_id, cluster, submitted_at, true, coalesce(raw_id, task_id, '') from given_raw_id

-- Within one table, identical rows are different jobs.
union all
select
    record_id, file_id, cluster, submitted_at, false,
    content || '#' || row_number() over (partition by file_id, cluster, submitted_at, content)
from contents;
