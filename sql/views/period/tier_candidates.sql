-- One row for each QOS, or each partition where there is only one QOS, with the habits of its jobs.
create or replace view tier_candidates as
select
    period_attempts.resource,
    if(has_several_qos, 'qos', 'partition') as kind,
    if(has_several_qos, qos, split_part(partition_name, ',', 1)) as label,
    count(*) as attempts,
    coalesce(sum(resource_hours), 0) as resource_hours,
    coalesce(avg((state = 'PREEMPTED')::int), 0) as preempted_share,
    quantile_cont(wait_seconds, 0.95) as p95_seconds
from period_attempts join clusters using (cluster)
where label is not null
group by all;
