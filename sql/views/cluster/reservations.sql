-- One row for each stretch of time in which a reservation held.
create or replace view reservations as
with begun as (
    -- One that had not begun when it was listed may have been moved or deleted since.
    select reservation_records.*, (coalesce(taken_at, '-infinity'), load_number) as ranked_at
    from reservation_records join files using (file_id)
    where taken_at is null or from_at <= taken_at
),
merged as (
    select
        cluster, reservation, from_at,
        -- scontrol shows the plan, and sacctmgr what came of it.
        first(to_at order by source = 'sacctmgr' desc, ranked_at desc, to_at) as to_at,
        arg_max(node_names, (ranked_at, node_names)) as node_names,
        max(partition_name) as partition_name,
        arg_max(flags, (ranked_at, flags)) as flags,
        arg_max(allowed_users, (ranked_at, allowed_users)) as allowed_users,
        arg_max(allowed_accounts, (ranked_at, allowed_accounts)) as allowed_accounts,
        arg_max(gpus, (ranked_at, gpus)) as gpus,
        arg_max(cpus, (ranked_at, cpus)) as cpus,
        coalesce(bool_or(names_cores), false) as names_cores
    from begun
    group by all
),
sized as (
    select cluster, reservation, from_at, sum(cpus) as cpus_in_nodes
    from (select cluster, reservation, from_at, unnest(node_names) as node_name from merged)
    join (
        select cluster, node_name, max(cpus) as cpus
        from (select cluster, node_name, cpus from nodes union all select cluster, node_name, cpus from outage_records)
        group by all
    ) using (cluster, node_name)
    group by all
)
select
    merged.* exclude (names_cores) replace (
        least(to_at, lead(from_at) over (partition by cluster, reservation order by from_at)) as to_at
    ),
    -- Even one of whole nodes leaves out the few cores that are kept for the system.
    not (names_cores or coalesce(cpus < 0.9 * cpus_in_nodes, false)) as is_whole_nodes
from merged left join sized using (cluster, reservation, from_at);
