-- One row for each condo: the partitions that a group has to itself, with its accounts and nodes.
create or replace view condos as
with listed as (
    select partitions.*
    from partitions join period using (cluster)
    where coalesce(valid_from_at < to_at, true) and coalesce(valid_to_at >= to_at, true)
),

runs as (
    select distinct partition_name, account
    from merged_records join period using (cluster)
    where started_at is not null
),

accounts as (
    select account, department
    from account_departments join period using (cluster)
    where account != 'root'
),

-- Slurm's records do not say who is in a Unix group, but whoever ran in a partition was let in.
admitted as (
    select partition_name, account from runs where account is not null
    union
    select partition_name, account
    from listed join accounts on list_has_any(allowed_accounts, [account, department, 'root'])
),

members as (
    select
        partition_name,
        list(account order by account) as owner_accounts,
        count(*) / (select count(*) from accounts) as accounts_share,
        count(distinct department) as departments
    from admitted left join accounts using (account)
    group by partition_name
),

configured as (
    select partition_name, kind, position, label, account_patterns
    from (select partition_name from listed union select partition_name from runs)
    join rules on kind in ('condo', 'not_condo') and matches(partition_name, partition_patterns)
    qualify row_number() over (partition by partition_name order by position) = 1
),

-- Many a site lists every account, or the usual QOS, on partitions that nobody owns.
recognised as (
    select
        partition_name,
        case
            when allowed_accounts is not null and accounts_share <= 0.5 then 'AllowAccounts'
            when departments > 1 or accounts_share > 0.5 then null
            when allowed_groups is not null then 'AllowGroups'
            when allowed_qos is not null then 'AllowQos'
        end as source,
        string_agg(partition_name, '+' order by partition_name) over (partition by owner_accounts) as condo
    from listed join members using (partition_name)
    where source is not null
        and not is_default
        and len(node_names) < (select len(list_distinct(flatten(list(node_names)))) from listed)
        and partition_name not in (select partition_name from configured)
),

chosen as (
    select partition_name, source, condo, null as position, [] as account_patterns from recognised
    union all
    select partition_name, 'config', label, position, account_patterns
    from configured
    where kind = 'condo'
),

seen as (
    select partition_name, list_distinct(flatten(list(hosts(node_list)))) as node_names
    from (
        select distinct partition_name, node_list
        from merged_records join period using (cluster)
        where partition_name in (select partition_name from chosen where source = 'config')
            and node_list is not null and started_at < to_at
    )
    group by partition_name
),

by_partition as (
    select
        chosen.*,
        case
            when len(account_patterns) = 0 then owner_accounts
            else (
                select list(account) from accounts
                where matches(account, account_patterns) or matches(department, account_patterns)
            )
        end as owners,
        coalesce(listed.node_names, seen.node_names) as nodes
    from chosen
    left join members using (partition_name)
    left join listed using (partition_name)
    left join seen using (partition_name)
)

select
    condo,
    list(partition_name order by partition_name) as partition_names,
    list_sort(list_distinct(flatten(list(coalesce(owners, []))))) as owner_accounts,
    list_sort(list_distinct(flatten(list(coalesce(nodes, []))))) as node_names,
    min(source) as source,
    min(position) as position
from by_partition
group by condo;
