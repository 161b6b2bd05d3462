-- One row for each host in each node list that is needed: of jobs that a node failed, or of all jobs where outages are not on record.
create or replace view job_hosts as
select node_list, unnest(hosts(node_list)) as node_name
from (
    select distinct node_list
    from period_attempts cross join outage_evidence
    where has_run and node_list is not null and (state = 'NODE_FAIL' or not has_outage_records)
);
