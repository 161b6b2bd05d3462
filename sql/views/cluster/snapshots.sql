-- One row for each listing of nodes or policy, with the time that it speaks for.
-- A listing from `collect` holds until the next of its kind. Listings saved by hand have no date:
-- those that no later one replaced stand for all time before the first dated one.
create or replace view snapshots as
with listed as (
    select distinct cluster, 'nodes' as kind, file_id from node_records
    union all select distinct cluster, 'partitions', file_id from partition_records
    union all select distinct cluster, 'qos', file_id from qos_records
    union all select distinct cluster, 'associations', file_id from association_records
    union all select distinct cluster, 'settings', file_id from setting_records
),
dated as (
    select listed.*, files.taken_at, load_number
    from listed
    anti join (from replaced_listings where kind != 'nodes') using (cluster, kind, file_id)
    join files using (file_id)
),
periods as (
    select
        cluster, kind, taken_at,
        case when lag(true) over in_order then taken_at end as valid_from_at,
        lead(taken_at) over in_order as valid_to_at
    from (select distinct cluster, kind, taken_at from dated)
    window in_order as (partition by cluster, kind order by taken_at nulls first)
)
select dated.cluster, dated.kind, file_id, dated.taken_at, valid_from_at, valid_to_at, load_number
from dated
join periods
    on periods.cluster = dated.cluster
    and periods.kind = dated.kind
    and periods.taken_at is not distinct from dated.taken_at;
