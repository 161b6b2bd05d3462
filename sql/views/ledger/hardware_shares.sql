-- One row for each pool and kind of hardware in it. Pools that split one kind share it by peak use, as in `capacity`.
create or replace view hardware_shares as
with peaks as (
    select resource, pool, hardware_pool, max(in_use) as peak from concurrent_use group by all
)

select
    resource,
    coalesce(pool, hardware_pool) as pool,
    hardware_pool,
    coalesce(
        coalesce(peak, 0) / nullif(sum(peak) over same_hardware, 0), 1 / count(*) over same_hardware
    ) as hardware_share
from (select distinct resource, hardware_pool from node_capacity)
left join peaks using (resource, hardware_pool)
window same_hardware as (partition by resource, hardware_pool);
