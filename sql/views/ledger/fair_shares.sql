-- One row for each account, with the share of the cluster that fair-share gives its own users, as the period ended.
create or replace view fair_shares as
with recursive listed as (
    select associations.*
    from associations join period using (cluster)
    where coalesce(valid_from_at < to_at, true) and coalesce(valid_to_at >= to_at, true)
),

accounts as (
    select
        account,
        max(parent_account) filter (user_name is null) as stated_parent,
        coalesce(stated_parent, 'root') as parent,
        max(shares) filter (user_name is null) as own_shares,
        count(user_name) > 0 as has_users,
        coalesce(sum(shares) filter (user_name is not null), 0) as user_shares
    from listed
    where account != 'root'
    group by account
),

-- Where the listing has no parents, an account without users can only be a branch of the unseen tree.
placed as (
    select *, count(stated_parent) over () > 0 as has_parents
    from accounts
    qualify has_parents or has_users or not bool_or(has_users) over ()
),

-- An account with Fairshare=parent is no level of the tree: its members compete in the level above.
levels as (
    select account, 'root' as level, if(own_shares is null, 'root', account) as members_level
    from placed where parent = 'root'
    union
    select placed.account, members_level, if(own_shares is null, members_level, placed.account)
    from placed join levels on placed.parent = levels.account
),

shares_by_level as (
    select account, level, own_shares as shares, true as is_branch
    from placed join levels using (account) where own_shares is not null
    union all
    select
        account, members_level,
        -- Users with Fairshare=parent state nothing, yet an account with no branches is all theirs.
        if(own_shares is not null and account not in (select parent from placed), 1, user_shares), false
    from placed join levels using (account)
),

level_fractions as (
    select *, shares / nullif(sum(shares) over (partition by level), 0) as level_fraction from shares_by_level
),

tree as (
    select account, is_branch, level_fraction as fair_share from level_fractions where level = 'root'
    union all
    select level_fractions.account, level_fractions.is_branch, fair_share * level_fraction
    from level_fractions join tree on level_fractions.level = tree.account and tree.is_branch
)

select account, fair_share, has_parents
from tree join placed using (account)
where not is_branch and fair_share is not null;
