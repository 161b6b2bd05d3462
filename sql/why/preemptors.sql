-- One row for each preemption of this job that the log shows, with the job that caused it.
select
    epoch(victim.submitted_at) as submitted_at,
    coalesce(victim.by_job_id, victim.by_job_id_raw::varchar) as job_id,
    preemptor.user_name,
    preemptor.qos
from events as victim
asof left join attempts as preemptor
    on preemptor.cluster = victim.cluster
    and preemptor.job_id_raw = victim.by_job_id_raw
    and preemptor.submitted_at <= victim.happened_at
where victim.cluster = $cluster
    and victim.job_id_raw = $job_id_raw
    and event = 'preempted'
    and coalesce(victim.by_job_id, victim.by_job_id_raw::varchar) is not null;
