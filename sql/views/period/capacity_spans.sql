-- One row for each resource and stretch of the period in which nothing that is said of its capacity changes.
create or replace view capacity_spans as
with changes as (
    select resource, from_at, to_at from capacity_history semi join period using (cluster)
    union select resource, from_at, to_at from known_nodes
    union select resource, from_at, null from stated_capacity
    union select measured.resource, from_at, to_at from period cross join period_resources as measured
)

select resource, moment as from_at, lead(moment) over (partition by resource order by moment) as to_at
from (select distinct resource, unnest([from_at, to_at]) as moment from changes)
semi join period_resources using (resource)
semi join period on moment between period.from_at and period.to_at
qualify to_at is not null;
