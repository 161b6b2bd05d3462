-- One row for each pool and open partition that has nodes in it, yet no loaded job in the period.
create or replace view unused_partitions as
with members as (
    select node_name, unnest(partition_names) as partition_name
    from nodes semi join period using (cluster)
),

used as (
    select distinct unnest(string_split(partition_name, ',')) as partition_name
    from attempts join period using (cluster)
    where may_last_until(period_start(), eligible_at, started_at, ended_at) and submitted_at < to_at
),

settings as (
    select partition_name, bool_or(is_default) as is_default, bool_and(upper(state) != 'UP') as is_closed
    from partitions join period using (cluster)
    where coalesce(valid_from_at < to_at, true) and coalesce(valid_to_at > from_at, true)
    group by partition_name
),

present as (
    select period_nodes.resource, node_name, hardware_pool, max(node_size) as node_size
    from period_nodes cross join period
    where period_nodes.from_at < period.to_at and period_nodes.to_at > period.from_at
    group by all
),

shares as (
    select *, node_size / sum(node_size) over (partition by resource, hardware_pool) as share from present
)

select
    resource,
    coalesce(pool, hardware_pool) as pool,
    partition_name,
    coalesce(bool_or(is_default), false) as is_default,
    sum(share) as pool_share
from members
anti join used using (partition_name)
join shares using (node_name)
left join settings using (partition_name)
left join (select distinct resource, pool, hardware_pool from period_attempts) using (resource, hardware_pool)
-- Jobs that name no partition at all may have been in any.
where is_closed is not true and exists (from used)
group by all;
