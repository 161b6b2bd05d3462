-- One row for each job that the site's GPU monitoring measured.
create or replace view monitored_gpu_use as
select cluster, job_id, avg(distinct gpu_busy_share) as gpu_busy_share
from gpu_use_records
group by all;
