-- One row for each outage of the whole cluster that the period or its forecast leaves out, or one empty row.
create or replace view checked_outages as
select distinct
    outages.from_at,
    timezone(timezone, outages.from_at)::date || ' to ' || timezone(timezone, outages.to_at)::date
        || if(is_recorded, ', when nodes were down', ', when no job ran') as example
from period
left join cluster_outages as outages
    on outages.from_at < period.to_at and outages.to_at > period.to_at - interval 1 year;
