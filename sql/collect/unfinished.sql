-- For each cluster, the jobs that were pending or running when sacct last showed them.
select cluster, list(distinct job_id_raw)
from merged_records
where state in ('PENDING', 'RUNNING', 'SUSPENDED') and origin = 'sacct' and job_id_raw is not null
group by cluster;
