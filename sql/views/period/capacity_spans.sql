-- One row for each stretch of the period in which the hardware is not known to have changed.
create or replace view capacity_spans as
with moments as (
    select unnest([from_at, to_at]) as moment from period
    union select unnest([from_at, to_at]) from capacity_history semi join period using (cluster, resource)
    union select unnest([valid_from_at, valid_to_at]) from node_history semi join period using (cluster)
    union select unnest([from_at, to_at]) from unlisted_nodes
    union select from_at from stated_capacity
)

select moment as from_at, lead(moment) over (order by moment) as to_at
from moments semi join period on moment between period.from_at and period.to_at
qualify to_at is not null;
