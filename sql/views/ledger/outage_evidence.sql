-- One row, saying what the loaded files can show about nodes, outages and reservations.
create or replace view outage_evidence as
select
    not exists (from purged_stretches where kind = 'event') and (
        cluster in (select cluster from node_outages)
        -- An export of events that lists no outage is evidence too.
        or cluster in (
            select capacity_records.cluster from capacity_records join files using (file_id)
            where format = 'sacctmgr events'
        )
    ) as has_outage_records,
    -- Outages alone name only the nodes that failed, which would inflate every rate.
    cluster in (select cluster from node_records)
        or exists (from period_attempts where node_list is not null) as has_node_names,
    (
        select count(distinct reservation)
        from reservations
        where reservations.cluster = period.cluster and node_names is null
            and reservations.from_at < period.to_at and coalesce(reservations.to_at > period.from_at, true)
    ) as unplaced_reservations
from period;
