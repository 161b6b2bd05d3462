-- One row for each resource and unbroken stretch of the period that is covered, and in which it was in service.
create or replace view arrival_spans as
select
    spans.resource,
    greatest(spans.from_at, period.from_at) as from_at,
    least(spans.to_at, period.to_at) as to_at,
    shared_seconds(spans.from_at, spans.to_at, period.from_at, period.to_at) as covered_seconds
from service_spans as spans cross join period
where covered_seconds > 0;
