-- The names that jobs have had, in any cluster and at any time, for one condition of a rule.
select distinct case $condition
    when 'qos' then qos
    when 'partition' then partition_name
    when 'account' then account
    when 'accounts' then account
    when 'user' then user_name
    when 'job_name' then name
end as name
from merged_records
union select coalesce(gpu_type, hardware_pool) from attempts where $condition = 'gpu_type'
-- A group may name an account that only has others beneath it.
union select unnest([account, parent_account]) from association_records where $condition = 'accounts'
union select tier from attempts where $condition = 'tier';
