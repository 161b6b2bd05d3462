-- One row for each host in each node list that is needed: of jobs that a node failed, or of all jobs where Slurm's own records are missing.
create or replace view job_hosts as
with needed as (
    select node_list, any_value(hardware_pool) as hardware_pool, max(size / nodes) as size
    from period_attempts cross join outage_evidence
    where has_run and node_list is not null
        and (state = 'NODE_FAIL' or not has_outage_records or not has_node_listing)
    group by node_list
)

select node_list, unnest(hosts(node_list)) as node_name, hardware_pool, size from needed;
