-- The first and last moments at which an attempt arrived or held anything.
select min(least(submitted_at, eligible_at, used_from_at)), max(greatest(eligible_at, used_until_at))
from attempts
where cluster = $cluster;
