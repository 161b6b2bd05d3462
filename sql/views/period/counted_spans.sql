-- One row for each unbroken stretch of a cluster's history that is covered, and that the config does not exclude.
create or replace view counted_spans as
with edges as (
    select cluster, from_at as edge_at from coverage
    union select cluster, to_at from coverage
    union select cluster, unnest([excluded_spans.from_at, excluded_spans.to_at])
    from coverage cross join excluded_spans
),

pieces as (
    select cluster, edge_at as from_at, lead(edge_at) over (partition by cluster order by edge_at) as to_at
    from edges
)

select cluster, pieces.from_at, pieces.to_at
from pieces
semi join coverage
    on coverage.cluster = pieces.cluster and pieces.from_at >= coverage.from_at and pieces.to_at <= coverage.to_at
anti join excluded_spans
    on pieces.from_at >= excluded_spans.from_at and pieces.to_at <= excluded_spans.to_at
where pieces.to_at is not null;
