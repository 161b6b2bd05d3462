-- One row for each QOS in each snapshot. The current one has no valid_to_at.
create or replace view qos as
select
    cluster, qos,
    max(priority) as priority,
    max(preempts) as preempts,
    max(preempt_mode) as preempt_mode,
    max(preempt_exempt_seconds) as preempt_exempt_seconds,
    max(grace_seconds) as grace_seconds,
    max(usage_factor) as usage_factor,
    max(flags) as flags,
    max(other_settings) as other_settings,
    taken_at, valid_from_at, valid_to_at
from qos_records
join snapshots using (cluster, file_id)
where kind = 'qos'
group by all;
