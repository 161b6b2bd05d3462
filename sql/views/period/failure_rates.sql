-- One row for each outcome in each group, as a share of what ended in a known state. Null stands for all.
create or replace view failure_rates as
with ended as (
    select
        resource, pool, tier, job_class, partition_name, outcome,
        sum(attempts)::bigint as attempts,
        sum(resource_hours) as resource_hours
    from outcomes
    where outcome not in ('unfinished', 'unknown')
    group by all
)

select
    *,
    attempts / nullif(sum(attempts) over same_group, 0) as attempt_share,
    resource_hours / nullif(sum(resource_hours) over same_group, 0) as hours_share
from ended
window same_group as (partition by resource, pool, tier, job_class, partition_name);
