-- What was waiting at a given moment?
-- $at
select
    cluster, job_id, user_name, account, tier, pool, gpus, cpus, nodes, tasks,
    seconds_between(eligible_at, $at::timestamptz) as queued_seconds,
    started_at
from attempts
where eligible_at <= $at::timestamptz
    and $at::timestamptz < seconds_after(eligible_at, attempts.queued_seconds)
order by eligible_at, attempt_id;
