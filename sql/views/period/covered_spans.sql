-- One row for each unbroken stretch of the period that the loaded files cover.
create or replace view covered_spans as
select
    greatest(coverage.from_at, period.from_at) as from_at,
    least(coverage.to_at, period.to_at) as to_at,
    shared_seconds(coverage.from_at, coverage.to_at, period.from_at, period.to_at) as covered_seconds
from coverage join period using (cluster)
where covered_seconds > 0;
