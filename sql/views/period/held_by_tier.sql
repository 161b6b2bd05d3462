-- One row for each tier in each pool, with what it held on average over the covered time.
create or replace view held_by_tier as
with covered as (
    select sum(covered_seconds) as seconds from covered_spans
),

held as (
    select
        resource,
        pool,
        tier,
        sum(size * shared_seconds(used_from_at, used_until_at, spans.from_at, spans.to_at))
            as resource_seconds
    from held_by_pool cross join covered_spans as spans
    where used_seconds > 0
    group by all
)

select resource, pool, tier, coalesce(resource_seconds / nullif(seconds, 0), 0) as mean_in_use
from held cross join covered;
