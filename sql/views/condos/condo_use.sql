-- One row for each condo and resource, with the hours that its owner and others had on its nodes.
create or replace view condo_use as
with owned as (
    select condo, unnest(node_names) as node_name from condos
),

lists as (
    select node_list, hosts(node_list) as node_names
    from (select distinct node_list from period_attempts where has_run and exists (from condos))
),

-- A job on several nodes is taken to be spread evenly over them.
inside as (
    select condo, node_list, count(*) / any_value(nodes) as share
    from (select node_list, unnest(node_names) as node_name, len(node_names) as nodes from lists)
    join owned using (node_name)
    group by all
),

covered as (
    select attempt_id, sum(shared_seconds(used_from_at, used_until_at, from_at, to_at)) as covered_seconds
    from period_attempts cross join covered_spans
    where has_run and exists (from condos)
    group by attempt_id
),

-- The cores of a GPU job count as CPU use, as they do in sreport.
held as (
    select
        measured.resource,
        own.resource = measured.resource as is_own_kind,
        account, partition_name, node_list,
        sum(if(measured.resource = 'gpu', size, cpus) * used_seconds) / 3600 as hours,
        sum(if(measured.resource = 'gpu', size, cpus) * covered_seconds) / 3600 as covered_hours
    from period_attempts as own
    join covered using (attempt_id)
    join period_resources as measured on measured.resource in (own.resource, 'cpu')
    where used_seconds > 0
    group by all
),

placed as (
    select
        condos.condo, resource, account, is_own_kind, hours, covered_hours,
        coalesce(list_contains(owner_accounts, account), list_contains(partition_names, partition_name), false)
            as is_owner,
        held.node_list is not null as is_placed,
        -- A job in the condo's own partition was on its nodes, even if the export does not name them.
        coalesce(share, (not is_placed and list_contains(partition_names, partition_name))::int, 0)
            as inside_share
    from held cross join condos
    left join inside on inside.condo = condos.condo and inside.node_list = held.node_list
),

used as (
    select
        condo, resource,
        sum(hours * inside_share * is_owner::int) as owner_hours,
        if(bool_or(is_placed), sum(hours * inside_share * (not is_owner)::int), null) as borrowed_hours,
        sum(covered_hours * inside_share * is_owner::int) as covered_owner_hours,
        sum(covered_hours * inside_share * (not is_owner)::int) as covered_borrowed_hours,
        count(distinct account) filter (inside_share > 0 and not is_owner) as borrowing_accounts,
        sum(hours * (1 - inside_share) * is_owner::int) as elsewhere_hours,
        bool_or(inside_share > 0 and is_own_kind) as has_own_jobs
    from placed
    group by all
),

pool_nodes as (
    select resource, hardware_pool, count(distinct node_name) as nodes from node_capacity group by all
),

sized as (
    select
        condo, resource, hardware_pool,
        count(distinct node_name) = any_value(nodes) as is_whole_pool,
        bool_and(is_listed) as is_known,
        sum(size * shared_seconds(own.from_at, own.to_at, spans.from_at, spans.to_at)) / 3600 as hours
    from node_capacity as own
    join owned using (node_name)
    join pool_nodes using (resource, hardware_pool)
    cross join covered_spans as spans
    group by all
),

capacities as (
    select
        condo, resource,
        if(bool_and(is_known), nullif(sum(hours), 0), null) as capacity_hours,
        list(hardware_pool order by hardware_pool) filter (is_whole_pool) as pools
    from sized
    group by all
)

select
    condo,
    resource,
    capacity_hours / (select sum(covered_seconds) / 3600 from covered_spans) as capacity,
    capacity_hours,
    coalesce(owner_hours, 0) as owner_hours,
    coalesce(covered_owner_hours, 0) / capacity_hours as owner_share,
    borrowed_hours,
    if(borrowed_hours is null, null, covered_borrowed_hours) / capacity_hours as borrowed_share,
    coalesce(borrowing_accounts, 0) as borrowing_accounts,
    coalesce(elsewhere_hours, 0) as elsewhere_hours,
    coalesce(pools, []) as pools
from used full join capacities using (condo, resource)
where capacities.condo is not null or has_own_jobs;
