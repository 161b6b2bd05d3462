-- One row for each QOS and each partition, with the habits of its jobs.
create or replace view tier_candidates as
with listed as (
    select * from partitions join period using (cluster) where valid_to_at is null
),

-- A partition that lies under others, for the jobs that may use whatever those leave idle.
giving_way as (
    select low.partition_name as label
    from listed as low join listed as high
        on high.priority_tier > low.priority_tier and list_has_any(high.node_names, low.node_names)
    where not low.is_default and regexp_matches(low.preempt_mode, 'REQUEUE|CANCEL|SUSPEND')
    group by low.partition_name, low.node_names
    having list_has_all(flatten(list(high.node_names)), low.node_names)
),

labelled as (
    select
        unnest(['qos', 'partition']) as kind,
        unnest([qos, split_part(partition_name, ',', 1)]) as label,
        gpu_hours, cpu_hours, state, wait_seconds
    from period_attempts
)

select
    kind,
    label,
    count(*) as attempts,
    coalesce(sum(gpu_hours), 0) as gpu_hours,
    coalesce(sum(cpu_hours), 0) as cpu_hours,
    coalesce(avg((state = 'PREEMPTED')::int), 0) as preempted_share,
    quantile_cont(wait_seconds, 0.95) as p95_seconds,
    kind = 'partition' and label in (from giving_way) as gives_way
from labelled
where label is not null
group by kind, label;
