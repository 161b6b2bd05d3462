-- The records of the contested moments. The files take turns: in each, one file's rows are paired
-- with the attempts that the files before it gave. Records with ids have turn 0. Gives the last turn.
create temp table contenders as
with described as (
    select
        keyed.*, observed_at, may_be_cut,
        job_id, job_id_raw, user_name, account, name, started_at, ended_at, run_seconds,
        if(may_be_cut, length(to_json(records)), null) as cut_length,
        regexp_replace(job_id, '^(\d+)[_+].*', '\1') as array_id,
        -- Until it starts, a job may have several partitions and nothing allocated.
        if(contains(partition_name, ','), null, partition_name) as partition_name,
        if(has_run, gpus, nullif(gpus, 0)) as gpus,
        if(has_run, cpus, null) as cpus,
        case
            when is_live_state(state) then if(has_run, 'running', 'pending')
            when state is not null then 'ended'
            -- With no state, a run that lasts until the export may not be over.
            when started_at is not null and coalesce(ended_at >= observed_at, true) then 'running'
            when ended_at is null and run_seconds is null then 'pending'
            else 'ended'
        end as stage
    from keyed semi join contested using (cluster, submitted_at)
    join records on records.rowid = record_id
    left join file_spans on file_spans.file_id = keyed.file_id and file_spans.cluster = keyed.cluster
),

-- An order that the order of loading cannot change, with the files that say the most first.
turns as (
    select
        cluster, submitted_at, file_id,
        row_number() over (
            partition by cluster, submitted_at
            order by count(job_id) = 0, max(cut_length) desc nulls first, max(observed_at) desc, file_id
        ) as turn
    from described
    where not has_own_id
    group by cluster, submitted_at, file_id
)

select
    described.* exclude (observed_at, cut_length),
    if(has_own_id, 0, turn) as turn
from described left join turns using (cluster, submitted_at, file_id)
order by turn;

create temp table known as from contenders limit 0;
create temp table keyed_in_turn as from contenders where turn = 0;
delete from keyed where record_id in (select record_id from contenders where turn > 0);

select coalesce(max(turn), 0) from contenders;
