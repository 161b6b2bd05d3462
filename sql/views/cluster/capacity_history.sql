-- One row for each stretch of time for which a file states the capacity, in total or of one GPU type. Null stands for all.
create or replace view capacity_history as
with stated as (
    select
        capacity_records.* replace (
            coalesce(from_at, '-infinity') as from_at, coalesce(to_at, 'infinity') as to_at
        ),
        format, path, load_number
    from capacity_records join files using (file_id)
),

-- Each registration lists all that the cluster had, so it ends what an older export left open.
registrations as (
    select cluster, format, from_at, lead(from_at) over (partition by cluster order by from_at) as next_at
    from (select distinct cluster, format, from_at from stated where format = 'sacctmgr events')
),

csv_files as (
    select
        cluster, resource, file_id, path, load_number,
        min(from_at) as first_at,
        list(distinct gpu_type) filter (gpu_type is not null) as gpu_types
    from stated
    where format = 'capacity CSV'
    group by all
),

-- A corrected file replaces the old one whole. Another about the same hardware does from its first date.
replaced as (
    select
        older.cluster, older.resource, older.file_id,
        min(case when older.path = newer.path then '-infinity' else newer.first_at end) as replaced_at
    from csv_files as older
    join csv_files as newer on newer.cluster = older.cluster and newer.load_number > older.load_number
    where older.path = newer.path
        or (older.resource = newer.resource and coalesce(list_has_any(older.gpu_types, newer.gpu_types), true))
    group by all
),

ended as (
    select cluster, resource, gpu_type, from_at, least(to_at, next_at, replaced_at) as to_at, capacity, load_number
    from stated
    left join registrations using (cluster, format, from_at)
    left join replaced using (cluster, resource, file_id)
)

select
    cluster, resource, gpu_type,
    nullif(from_at, '-infinity') as from_at,
    nullif(to_at, 'infinity') as to_at,
    capacity
from ended
where ended.from_at < ended.to_at
qualify row_number() over (
    partition by cluster, resource, gpu_type, ended.from_at order by load_number desc, capacity desc
) = 1;
