-- Which tiers and accounts were preempted, and how many GPU-hours had those attempts run?
select tier, account, count(*) as preemptions, sum(resource_hours) as resource_hours
from period_attempts
where state = 'PREEMPTED'
group by all
order by resource_hours desc, tier, account;
