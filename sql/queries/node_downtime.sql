-- Which nodes were down or drained the longest, and why?
-- $top = 20
select
    node_name,
    count(*) as outages,
    sum(shared_seconds(node_outages.from_at, node_outages.to_at, spans.from_at, spans.to_at)) / 3600
        as down_hours,
    string_agg(distinct reason, '; ' order by reason) as reasons
from node_outages
join period using (cluster)
join covered_spans as spans
    on node_outages.from_at < spans.to_at and coalesce(node_outages.to_at > spans.from_at, true)
group by node_name
order by down_hours desc, node_name
limit $top::bigint;
