-- One row for each stretch in which slurmdbd had lost the controller, which sreport counts as down.
create or replace view controller_outages as
select cluster, from_at, max(to_at) as to_at, max(reason) as reason
from outage_records
where node_name is null
group by all;
