-- Puts aliases in place of names, in views that hide the stored tables from this connection. The
-- config's rules have seen the real names by then, and nothing that is measured later can.

create table aliases as
with seen as (
    select 'user' as kind, user_name as name, min(submitted_at) as first_at from merged_records group by all
    union all select 'account', account, min(submitted_at) from merged_records group by all
    union all select 'reservation', reservation, min(submitted_at) from merged_records group by all
    union all select 'user', user_name, null from association_records
    union all select 'account', unnest([account, parent_account]), null from association_records
    union all select 'account', unnest(allowed_accounts), null from partition_records
    union all select 'user', unnest(allowed_users), null from reservation_records
    union all select 'account', unnest(allowed_accounts), null from reservation_records
    union all select 'reservation', reservation, null from reservation_records
)

-- By first appearance, which keeps an alias from one quarter to the next and does not follow the alphabet.
select
    kind,
    name,
    kind || '-' || row_number() over (partition by kind order by min(first_at) nulls last, md5(name)) as alias
from seen
where name is not null and (kind, name) != ('account', 'root')
group by kind, name;

set variable aliases = (select map(list(kind || ' ' || name), list(alias)) from aliases);

create macro alias_of(kind, name) as coalesce(getvariable('aliases')[kind || ' ' || name], name);

create macro aliases_of(kind, names) as list_transform(names, lambda name: alias_of(kind, name));

create macro with_aliases(text) as array_to_string(list_transform(
    regexp_extract_all(text, '[\w.-]*\w|.'), lambda word: alias_of('account', alias_of('user', word))
), '');

alter view attempts rename to named_attempts;

create view attempts as
select named_attempts.* replace (
    'job' as name,
    users.alias as user_name,
    coalesce(accounts.alias, account) as account,
    reservations.alias as reservation
)
from named_attempts
left join aliases as users on users.kind = 'user' and users.name = user_name
left join aliases as accounts on accounts.kind = 'account' and accounts.name = account
left join aliases as reservations on reservations.kind = 'reservation' and reservations.name = reservation;

create view memory.main.association_records as
select * replace (
    alias_of('user', user_name) as user_name,
    alias_of('account', account) as account,
    alias_of('account', parent_account) as parent_account
)
from stored.main.association_records;

create view memory.main.limit_records as
select * replace (alias_of('user', user_name) as user_name, alias_of('account', account) as account)
from stored.main.limit_records;

create view memory.main.partition_records as
select * replace (aliases_of('account', allowed_accounts) as allowed_accounts)
from stored.main.partition_records;

create view memory.main.reservation_records as
select * replace (
    alias_of('reservation', reservation) as reservation,
    aliases_of('user', allowed_users) as allowed_users,
    aliases_of('account', allowed_accounts) as allowed_accounts
)
from stored.main.reservation_records;

create view memory.main.outage_records as
select * replace (with_aliases(reason) as reason) from stored.main.outage_records;

create view memory.main.log_events as
select * replace (if(node_name is null, detail, with_aliases(detail)) as detail) from stored.main.log_events;

create view memory.main.files as
select * replace (
    'file-' || row_number() over (order by path, file_id) as path,
    list_transform(warnings, lambda warning: with_aliases(warning)) as warnings
)
from stored.main.files;
