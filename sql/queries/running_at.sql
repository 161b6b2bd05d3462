-- What was running at a given moment?
-- $at
select
    cluster, job_id, user_name, account, tier, pool, gpus, cpus, node_list, started_at, ended_at, state
from attempts
where started_at is not null and used_from_at <= $at::timestamptz and $at::timestamptz < used_until_at
order by gpus desc nulls last, cpus desc, attempt_id;
