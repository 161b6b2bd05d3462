-- One row for each unbroken stretch of the period that the loaded files cover, without excluded days.
create or replace view covered_spans as
select
    greatest(spans.from_at, period.from_at) as from_at,
    least(spans.to_at, period.to_at) as to_at,
    shared_seconds(spans.from_at, spans.to_at, period.from_at, period.to_at) as covered_seconds
from counted_spans as spans join period using (cluster)
where covered_seconds > 0;
