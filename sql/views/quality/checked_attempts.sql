-- One row for each attempt that touches the period, whatever it asks for, as the checks see it.
create or replace view checked_attempts as
select
    -- Without an end or a state, nothing could show a runaway.
    attempts.* replace (if(ended_at is null and state is null, null, is_runaway) as is_runaway),
    coalesce(job_id, 'row of ' || strftime(timezone(timezone, submitted_at), '%Y-%m-%d %H:%M:%S'))
        as example,
    -- Slurm 22.05 gives the record after a resize a Start before its own Submit.
    if(is_continuation, null, seconds_between(submitted_at, started_at)) as submit_to_start_seconds,
    seconds_between(coalesce(started_at, submitted_at), ended_at) as start_to_end_seconds,
    -- A source with no states at all has nothing to check.
    if(count(state) over () > 0, coalesce(state, 'UNKNOWN'), null) as checked_state,
    if(origin = 'log', null, has_run and if(period.resource = 'gpu', gpus, cpus) is null) as is_unsized
from attempts join period using (cluster)
where least(submitted_at, started_at, ended_at) < to_at
    and may_last_until(period_start(), eligible_at, started_at, ended_at)
    and (
        greatest(submitted_at, eligible_at, ended_at, used_until_at) >= from_at
        or (attempts.is_runaway and ended_at is null)
    );
