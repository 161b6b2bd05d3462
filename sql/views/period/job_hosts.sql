-- One row for each host in each list of nodes that the period's jobs ran on.
create or replace view job_hosts as
select node_list, unnest(node_names) as node_name, len(node_names) as nodes
from (
    select node_list, hosts(node_list) as node_names
    from (select distinct node_list from period_attempts where has_run and node_list is not null)
);
