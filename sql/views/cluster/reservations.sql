-- One row for each stretch of time in which a reservation held.
create or replace view reservations as
with begun as (
    -- One that had not begun when it was listed may have been moved or deleted since.
    select reservation_records.*, coalesce(taken_at, '-infinity') as ranked_at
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
        arg_max(cpus, (ranked_at, cpus)) as cpus
    from begun
    group by all
)
select * replace (
    least(to_at, lead(from_at) over (partition by cluster, reservation order by from_at)) as to_at
)
from merged;
