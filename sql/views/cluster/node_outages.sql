-- One row for each stretch in which a node was down or drained. Those of one node never overlap.
-- They come from sacctmgr, and from the log only outside the time that sacctmgr's events span.
create or replace view node_outages as
with accounted as (
    -- An outage that was open in one export has its end in the next.
    select
        cluster, node_name, from_at,
        max(to_at) as to_at,
        arg_max(state, (not ends_with(state, '+'), length(state), state)) as state,
        arg_max(reason, (length(reason), reason)) as reason,
        max(gpus) as gpus,
        max(cpus) as cpus,
        'sacctmgr' as source
    from outage_records
    where node_name is not null
    group by all
),
spans as (
    select cluster, min(from_at) as first_at, max(coalesce(to_at, from_at)) as last_at
    from accounted
    group by all
),
changes as (
    select
        cluster, node_name, event,
        date_trunc('second', happened_at) as from_at,
        happened_at,
        max(line) as last_line,
        arg_max(detail, line) as reason
    from log_events
    where event in ('down', 'draining', 'drained', 'resumed')
    group by all
),
logged as (
    select
        cluster, node_name, from_at,
        lead(from_at) over (partition by cluster, node_name order by happened_at, last_line) as to_at,
        case
            when event = 'down' and reason = 'Set to State=FUTURE' then 'FUTURE'
            when event = 'down' then 'DOWN'
            when event = 'drained' then 'DRAIN'
        end as state,
        reason,
        'log' as source
    from changes
    qualify state is not null and to_at is distinct from from_at
),
unaccounted as (
    select logged.*
    from logged left join spans using (cluster)
    -- The two clocks can differ by a moment.
    where spans.cluster is null
        or from_at < first_at - interval 5 second
        or from_at > last_at + interval 5 second
),
outages as (
    from accounted union all by name from unaccounted
)
select
    cluster, node_name, from_at,
    least(to_at, lead(from_at) over (partition by cluster, node_name order by from_at)) as to_at,
    state, reason,
    coalesce(outages.gpus, nodes.gpus) as gpus,
    coalesce(outages.cpus, nodes.cpus) as cpus,
    source
from outages left join nodes using (cluster, node_name);
