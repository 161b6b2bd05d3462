-- Every user, account, reservation and file that the database knows. They are in order of first
-- appearance, which keeps an alias from one quarter to the next and does not follow the alphabet.
with seen as (
    select 'user' as kind, user_name as name, min(submitted_at) as first_at from merged_records group by all
    union all select 'account', account, min(submitted_at) from merged_records group by all
    union all select 'reservation', reservation, min(submitted_at) from merged_records group by all
    union all select distinct 'user', user_name, null from records
    union all select distinct 'account', account, null from records
    union all select 'user', user_name, null from association_records
    union all select 'account', unnest([account, parent_account]), null from association_records
    union all select 'user', user_name, null from limit_records
    union all select 'account', account, null from limit_records
    union all select 'account', unnest(allowed_accounts), null from partition_records
    union all select 'account', unnest(denied_accounts), null from partition_records
    union all select 'account', unnest(allowed_groups), null from partition_records
    union all select 'user', unnest(allowed_users), null from reservation_records
    union all select 'account', unnest(allowed_accounts), null from reservation_records
    union all select 'reservation', reservation, null from reservation_records
    union all select 'file', path, null from files
)

select kind, name
from seen
where name != ''
group by kind, name
order by min(first_at) nulls last, md5(name);
