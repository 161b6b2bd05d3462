-- Rebuilds every attempt that the changed records could belong to, from all of its records. So the
-- result depends on which files are loaded, never on their order.

create temp table repeated as
select cluster, submitted_at, attempt_key from keyed group by all having count(*) > 1;

create temp view keyed_records as
select records.* replace (keyed.submitted_at as submitted_at), attempt_key, origin, observed_at
from records
join keyed on record_id = records.rowid
join files on files.file_id = records.file_id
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
        coalesce(ended_at is not null or not is_live_state(state), false) as has_ended,
        trust(origin) as trust
    from keyed_records semi join repeated using (cluster, submitted_at, attempt_key)
),

ranked as (
    select
        * exclude (file_id, line, has_ended, trust) replace (
            -- jobcomp has the GPUs that a job asked for, which may be fewer than it was given.
            if(origin = 'jobcomp' and bool_or(origin = 'sacct' and has_run and gpus > 0) over attempt,
                null, gpus) as gpus,
            -- A table, which may be slurmcap's own output, cannot overrule Slurm on hardware, or
            -- claim that a job was not held by repeating its submit time.
            if(bool_and(origin = 'csv') over attempt, stated_pool, null) as stated_pool,
            if(origin = 'csv' and eligible_at = submitted_at and bool_or(origin != 'csv') over attempt,
                null, eligible_at) as eligible_at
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
                trust desc,
                -- Of two rows that may be cut short, the longer has more.
                if(may_be_cut, length(to_json(staged)), null) desc nulls first,
                observed_at desc, file_id, line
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
        count(distinct user_name) filter (origin in ('sacct', 'trace') and may_be_cut is null),
        count(distinct ended_at) filter (origin in ('sacct', 'trace') and may_be_cut is null),
        -- A table may have its own names for users, or its own idea of the end, but hardly both.
        least(
            count(distinct user_name) filter (origin not in ('log', 'jobcomp')),
            count(distinct ended_at) filter (origin not in ('log', 'jobcomp'))
        )
    ) as versions,
    -- arg_min passes over nulls, so each column comes from the best record that has it.
    arg_min(columns(* exclude (cluster, submitted_at, attempt_key, observed_at, rank)), rank)
from ranked
group by cluster, submitted_at, attempt_key;
