-- The first and last submissions, strays aside.
with covered as (
    select min(from_at) as from_at, max(to_at) as to_at from coverage where cluster = $cluster
)

select
    coalesce(min(submitted_at) filter (is_near(from_at, submitted_at)), min(submitted_at)),
    coalesce(max(submitted_at) filter (is_near(submitted_at, to_at)), max(submitted_at))
from merged_records cross join covered
where cluster = $cluster;
