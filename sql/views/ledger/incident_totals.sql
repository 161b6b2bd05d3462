-- One row for each kind of hardware, with the incidents that began in the covered time and their repair. Null stands for all.
create or replace view incident_totals as
with incidents as (
    select
        *,
        outage_kind = 'failure' and not is_widespread as is_failure,
        if(is_failure, out_seconds, null) as repair_seconds
    from node_incidents
    where is_new
)

select
    resource,
    hardware_pool,
    count(*) filter (is_failure) as failures,
    count(*) filter (is_failure and not is_recorded) as unrecorded_failures,
    count(*) filter (outage_kind = 'drain' and not is_widespread) as drains,
    count(*) filter (is_widespread) as widespread_outages,
    count(repair_seconds) as repairs,
    count(*) filter (is_failure and is_recorded and to_at is null) as unrepaired,
    median(repair_seconds) as p50_repair_seconds,
    quantile_cont(repair_seconds, 0.95) as p95_repair_seconds
from incidents
group by resource, rollup (hardware_pool);
