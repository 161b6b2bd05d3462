-- Which accounts used the GPU-hours?
select account, resource_hours, 100 * hours_share as percent, filler_hours, attempts, users
from account_usage
where pool is null
order by resource_hours desc, account;
