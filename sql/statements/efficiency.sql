-- One row for each account and each of CPUs, GPUs and memory that it held in the period.
select account, tres, held_hours, measured_hours, unused_hours, used_share, unused_charge
from account_efficiency
where held_hours > 0
order by tres;
