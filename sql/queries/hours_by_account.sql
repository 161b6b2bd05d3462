-- Which accounts used the GPU-hours, or the CPU-hours?
select account, resource_hours, 100 * hours_share as percent, filler_hours, attempts, users, resource
from account_usage
where pool is null
order by resource desc, resource_hours desc, account;
