-- One row for each size of job in nodes, by powers of two, with its time running and how often a node failed it.
create or replace view job_interruptions as
select
    held.resource,
    (2 ** floor(log2(nodes)))::bigint as min_nodes,
    2 * min_nodes - 1 as max_nodes,
    count(*) as attempts,
    sum(used_seconds) as running_seconds,
    sum(nodes * used_seconds) / running_seconds as mean_nodes,
    count(*) filter (state = 'NODE_FAIL' and used_until_at <= to_at) as interruptions,
    count(distinct epoch_us(used_until_at) // 60000000)
        filter (state = 'NODE_FAIL' and used_until_at <= to_at) as failures
from held_by_resource as held cross join period
where nodes > 0 and used_seconds > 0 and state is not null
group by held.resource, min_nodes;
