-- One row for each pool that the cluster has ever had, or that the config defines.
create or replace view known_pools as
select pool from held_by_pool
union select label from rules where kind = 'pool'
union select gpu_pool from gpu_types join period using (cluster) where resource = 'gpu'
union select cpu_pool from partition_pools join period using (cluster)
where resource = 'cpu' and cpu_pool is not null;
