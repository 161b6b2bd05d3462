-- Which tiers and accounts were preempted, and how many GPU-hours or CPU-hours had those attempts run?
select tier, account, count(*) as preemptions, sum(resource_hours) as resource_hours, resource
from period_attempts
where state = 'PREEMPTED'
group by all
order by resource desc, resource_hours desc, tier, account;
