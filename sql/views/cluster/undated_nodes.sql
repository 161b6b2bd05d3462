-- One row for each node and stretch of time in which the undated listings say that it was there.
-- Where they disagree, the one that best fits the nodes that jobs ran on holds, else the one loaded last.
create or replace view undated_nodes as
with undated as (
    select distinct
        node_records.cluster, file_id, format, load_number,
        file_id not in (select file_id from replaced_listings where kind = 'nodes') as is_current
    from node_records join files using (file_id)
    where taken_at is null
),

-- A slurm.conf is one listing together with the files that it includes.
listings as (
    select
        own.cluster, own.file_id as listing_id, own.is_current, own.load_number,
        list(part.file_id) as file_ids
    from undated as own
    join undated as part on part.cluster = own.cluster
    left join (select * from replaced_listings where kind = 'nodes') as replaced
        on replaced.cluster = own.cluster and replaced.file_id = own.file_id
        and replaced.by_file_id = part.file_id
    where part.file_id = own.file_id or (
        own.format = 'slurm.conf' and part.format = 'slurm.conf' and replaced.file_id is null
        and part.is_current
    )
    group by all
),

members as (
    select cluster, node_name, list(distinct listing_id) as listing_ids
    from (select cluster, listing_id, unnest(file_ids) as file_id from listings)
    join node_records using (cluster, file_id)
    group by all
),

compared as (
    select members.*, len(listing_ids) < listing_count as is_disputed
    from members join (select cluster, count(*) as listing_count from listings group by all) using (cluster)
),

runs as (
    select cluster, node_list, min(started_at) as first_at, max(coalesce(ended_at, observed_at)) as last_at
    from merged_records
    where started_at is not null and has_run is not false and node_list is not null
        and cluster in (select cluster from compared where is_disputed)
    group by all
),

extents as (
    select cluster, min(first_at) as data_from_at, max(last_at) as data_to_at from runs group by all
),

used as (
    select
        cluster, node_name,
        seen_from(min(first_at), data_from_at) as used_from_at,
        seen_until(max(last_at), data_to_at) as used_until_at
    from (select cluster, unnest(hosts(node_list)) as node_name, first_at, last_at from runs)
    join extents using (cluster)
    group by cluster, node_name, data_from_at, data_to_at
),

candidates as (
    select
        *,
        -- That no job ran on a node tells nothing, unless jobs ran on most of the others.
        avg((used_from_at is not null)::int) filter (not is_disputed) over (partition by cluster) > 0.5
            as is_idleness_telling
    from compared left join used using (cluster, node_name)
),

spans as (
    select cluster, moment as from_at, lead(moment) over (partition by cluster order by moment) as to_at
    from (
        select cluster, unnest([used_from_at, used_until_at]) as moment from candidates where is_disputed
        union select cluster, unnest(['-infinity', 'infinity']::timestamptz[]) from listings
    )
    where moment is not null
    qualify to_at is not null
),

in_spans as (
    select *, coalesce(used_from_at <= from_at and from_at < used_until_at, false) as is_used
    from spans join candidates using (cluster)
),

fits as (
    select
        cluster, from_at, listing_id, is_current, load_number, file_ids,
        count(*) filter (is_used and not list_contains(listing_ids, listing_id)) as missing_nodes,
        count(*) filter (not is_used and list_contains(listing_ids, listing_id) and is_idleness_telling)
            as idle_nodes
    from spans
    join listings using (cluster)
    left join (select * exclude (to_at) from in_spans where is_disputed) using (cluster, from_at)
    group by all
),

best as (
    select cluster, from_at, listing_id, file_ids
    from fits
    qualify row_number() over (
        partition by cluster, from_at order by missing_nodes, idle_nodes, is_current desc, load_number desc
    ) = 1
)

select cluster, node_name, from_at, to_at, file_ids
from in_spans join best using (cluster, from_at)
where is_used or list_contains(listing_ids, listing_id);
