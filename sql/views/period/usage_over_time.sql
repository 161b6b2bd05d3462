-- One row for each pool, job class and bin of covered time in which it ran, with filler apart.
create or replace view usage_over_time as
select
    resource,
    pool,
    job_class,
    is_filler,
    bin_at,
    sum(size * shared_seconds(used_from_at, used_until_at, from_at, to_at)) / 3600 as resource_hours
from held_by_pool join covered_bins on used_from_at < to_at and used_until_at > from_at
where size is not null
group by all;
