-- One row for each account, and each user in it, as listed at a moment.
select account, user_name, max(parent_account) as parent_account, max(shares) as shares
from associations
where cluster = $cluster
    and coalesce(valid_from_at <= $moment, true)
    and coalesce(valid_to_at > $moment, true)
group by all;
