-- This load's files of jobs that name no cluster, and have no node in common with the rest of the
-- cluster that they were given to. Where either side names no nodes, users stand in for them.
with placed as (
    select distinct file_id, cluster, node_list, user_name from records
),

names as (
    select file_id, cluster, 'node' as kind, first_host(node_list) as name from placed
    union select file_id, cluster, 'user', user_name from placed
    union select file_id, cluster, 'node', node_name from node_records
),

-- Two files of a stray cluster must not vouch for each other, so only earlier and named ones count.
ordered as (
    select
        names.*,
        if(files.cluster is null and origin != 'cluster', 0, load_number) as place
    from names join files using (file_id)
    where name is not null
),

dated as (
    select
        *,
        min(place) over (partition by cluster, kind, name) < place as is_shared,
        min(place) over (partition by cluster, kind) < place as can_be_shared
    from ordered
),

judged as (
    select file_id, bool_or(is_shared) as is_shared, kind from dated where can_be_shared group by all
)

select file_id
from judged
where list_contains($file_ids, file_id)
group by file_id
having not arg_min(is_shared, kind != 'node');
