-- One row for each undated listing and each one loaded after it that takes its place.
-- Nodes are here only for slurm.conf: between other listings of them, `undated_nodes` decides.
create or replace view replaced_listings as
with named as (
    select cluster, 'nodes' as kind, file_id, node_name as name from node_records
    union all select cluster, 'partitions', file_id, partition_name from partition_records
    union all select cluster, 'qos', file_id, qos from qos_records
    union all select cluster, 'associations', file_id, account from association_records
    union all select cluster, 'settings', file_id, setting from setting_records
),

undated as (
    select
        named.cluster, kind, file_id, format, path, load_number,
        list_sort(list(distinct name)) as names,
        file_id in (select file_id from setting_records where setting = 'clustername') as is_main_file
    from named join files using (file_id)
    where taken_at is null
    group by named.cluster, kind, file_id, format, path, load_number
),

included as (
    select cluster, file_id, unnest(string_split(value, ',')) as file_name
    from setting_records where setting = 'include'
),

replaced as (
    select distinct older.cluster, older.kind, older.file_id, newer.file_id as by_file_id
    from undated as older
    join undated as newer on newer.cluster = older.cluster and newer.load_number > older.load_number
    where case
        -- The files that a slurm.conf includes add up, and Slurm lets them define nothing twice.
        when older.format = 'slurm.conf' and newer.format = 'slurm.conf' then
            older.path = newer.path
            or (older.is_main_file and newer.is_main_file)
            or (older.kind = newer.kind and older.kind != 'settings' and list_has_any(older.names, newer.names))
        when older.kind != newer.kind or older.kind = 'nodes' then false
        when older.format = newer.format then true
        -- scontrol and slurm.conf complement each other, while they tell of the same partitions.
        else older.kind = 'partitions' and older.names != newer.names
    end
),

still_included as (
    from included anti join (from replaced where kind = 'settings') using (cluster, file_id)
)

from replaced
-- A file that nothing includes any longer goes with the slurm.conf that did.
union
select part.cluster, part.kind, part.file_id, by_file_id
from replaced
join included using (cluster, file_id)
anti join still_included using (cluster, file_name)
join undated as part on part.cluster = replaced.cluster and parse_filename(part.path) = file_name
where replaced.kind = 'settings';
