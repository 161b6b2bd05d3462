-- One row for each account that a job or an association names, with its department.
create or replace view account_departments as
-- An account that has since been deleted keeps the last parent that it had.
with recursive parents as (
    select cluster, account, parent_account
    from associations
    where user_name is null and parent_account is not null
    qualify row_number() over (
        partition by cluster, account order by taken_at desc nulls last, parent_account
    ) = 1
),

named as (
    select distinct cluster, account from merged_records where account is not null
    union select cluster, account from association_records
    union select cluster, parent_account from parents
),

-- Each account, then the accounts above it. Listings of different dates could form a loop.
ancestors as (
    select cluster, account, account as ancestor, [account] as path from named
    union all
    select ancestors.cluster, ancestors.account, parent_account, list_append(path, parent_account)
    from ancestors
    join parents on parents.cluster = ancestors.cluster and parents.account = ancestor
    where parent_account != 'root' and not list_contains(path, parent_account)
),

by_tree as (
    select cluster, account, arg_max(ancestor, len(path)) as department from ancestors group by all
),

by_config as (
    select cluster, account, arg_min(label, (len(path), position)) as department
    from ancestors cross join rules
    where kind = 'group' and matches(ancestor, account_patterns)
    group by all
)

select
    cluster,
    account,
    coalesce(by_config.department, by_tree.department) as department,
    case
        when by_config.department is not null then 'config'
        when parent_account is not null or account = 'root' then 'associations'
        else 'own name'
    end as source
from by_tree
left join by_config using (cluster, account)
left join parents using (cluster, account);
