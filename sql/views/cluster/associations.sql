-- One row for each account, and each user in it, in each snapshot. The current one has no valid_to_at.
create or replace view associations as
select
    cluster, account, user_name, partition_name,
    max(parent_account) as parent_account,
    max(shares) as shares,
    max(priority) as priority,
    max(allowed_qos) as allowed_qos,
    max(default_qos) as default_qos,
    max(other_settings) as other_settings,
    taken_at, valid_from_at, valid_to_at,
    user_name as "user"
from association_records
join snapshots using (cluster, file_id)
where kind = 'associations'
group by all;
