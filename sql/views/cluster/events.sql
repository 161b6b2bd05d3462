-- One row for each job or node event in slurmctld.log, with the attempt that it happened to.
create or replace view events as
with logged as (
    select distinct
        * exclude (file_id, line),
        -- A requeue submits the next attempt in the second that it ends this one.
        event in ('exited', 'timed_out', 'preempted', 'node_failed', 'aborted', 'requeued')
            as ends_a_run
    from log_events
),
candidates as (
    select
        cluster, job_id_raw, submitted_at, ended_at, user_name, account, qos, gpus, ends_a_run,
        case
            when ends_a_run and not is_continuation then coalesce(started_at, submitted_at)
            else submitted_at
        end as from_at
    from attempts, (values (true), (false)) as kinds (ends_a_run)
    where job_id_raw in (select job_id_raw from log_events) and (has_run or not ends_a_run)
),
joined as (
    select
        logged.*, submitted_at, user_name, account, qos, gpus,
        -- Job ids are reused, and the log can outlast the export.
        coalesce(happened_at <= ended_at + interval 10 minute, true) as is_same_job
    from logged
    asof left join candidates
        on candidates.cluster = logged.cluster
        and candidates.job_id_raw = logged.job_id_raw
        and candidates.ends_a_run = logged.ends_a_run
        and candidates.from_at <= logged.happened_at
)
select
    cluster, happened_at, event, job_id, job_id_raw, node_name, node_list, partition_name, detail,
    by_job_id, by_job_id_raw,
    case when is_same_job then submitted_at end as submitted_at,
    case when is_same_job then user_name end as user_name,
    case when is_same_job then account end as account,
    case when is_same_job then qos end as qos,
    case when is_same_job then gpus end as gpus
from joined;
