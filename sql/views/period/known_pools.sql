-- One row for each pool that the cluster has ever had, or that the config defines.
create or replace view known_pools as
with named as (
    select distinct resource, pool, false as is_rule from held_by_pool
    union select resource, label, true from rules cross join period_resources where kind = 'pool'
    union select 'gpu', gpu_pool, false from gpu_types semi join period using (cluster)
    union select 'cpu', cpu_pool, false from node_pools semi join period using (cluster)
)

select resource, pool, bool_and(is_rule) as is_only_in_config
from named semi join period_resources using (resource)
where pool is not null
group by all;
