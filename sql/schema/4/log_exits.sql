-- Format 3 took an scancel that only sent a signal for a cancellation, and an interactive job that
-- its user interrupted for a failure. The exit that the log recorded tells how each really ended.
create temp table logged_ends as
select
    records.cluster, records.job_id_raw, submitted_at,
    min(date_trunc('second', happened_at)) as exited_at,
    case
        when bool_or(starts_with(detail, 'cancelled')) then 'CANCELLED'
        when bool_or(detail = 'OOM failure') then 'OUT_OF_MEMORY'
        when bool_or(detail = 'WEXITSTATUS 0') then 'COMPLETED'
        else 'FAILED'
    end as state
from records
join log_events using (file_id, cluster, job_id_raw)
where records.state in ('CANCELLED', 'FAILED') and event = 'exited'
    and epoch(happened_at) - epoch(ended_at) between 0 and 121
    and not contains(detail, 'node failure')
group by records.cluster, records.job_id_raw, submitted_at;

update records
set state = logged_ends.state,
    ended_at = exited_at,
    run_seconds = run_seconds + epoch(exited_at) - epoch(ended_at)
from logged_ends
where (records.cluster, records.job_id_raw, records.submitted_at)
        = (logged_ends.cluster, logged_ends.job_id_raw, logged_ends.submitted_at)
    and file_id in (select file_id from files where origin = 'log');

update merged_records
set state = logged_ends.state,
    ended_at = exited_at,
    run_seconds = run_seconds + epoch(exited_at) - epoch(ended_at)
from logged_ends
where (merged_records.cluster, merged_records.job_id_raw, merged_records.submitted_at)
        = (logged_ends.cluster, logged_ends.job_id_raw, logged_ends.submitted_at)
    and origin = 'log';

drop table logged_ends;
