-- One row for each resource and account, with its entitlement, use, growth and waiting. Filler is left out.
create or replace view account_fairness as
with own as (
    select
        resource,
        coalesce(account, 'unknown') as account,
        coalesce(sum(resource_hours), 0) as resource_hours,
        sum(eligible_tasks * queued_seconds) filter (is_arrival) as queued_seconds,
        count(wait_seconds) filter (is_arrival) as attempts,
        quantile_cont(wait_seconds, 0.95) filter (is_arrival) as p95_seconds
    from held_by_resource
    where not is_filler
    group by all
),

-- The covered time of the period, and of the three months before it.
spans as materialized (
    select
        quarters_back,
        greatest(coverage.from_at, quarters.from_at) as since_at,
        least(coverage.to_at, quarters.to_at) as until_at,
        seconds_between(since_at, until_at) as seconds,
        sum(seconds) over (partition by quarters_back) as covered_seconds
    from compared_quarters as quarters join counted_spans as coverage using (cluster)
    where quarters_back <= 1 and since_at < until_at
),

held as (
    select
        recent.* replace (measured.resource as resource, if(measured.resource = 'cpu', cpus, size) as size)
    from recent_attempts as recent
    join period_resources as measured on measured.resource in (recent.resource, 'cpu')
),

mean_use as (
    select
        resource,
        coalesce(account, 'unknown') as account,
        sum(size * shared_seconds(used_from_at, used_until_at, since_at, until_at) / covered_seconds)
            filter (quarters_back = 0) as now_in_use,
        sum(size * shared_seconds(used_from_at, used_until_at, since_at, until_at) / covered_seconds)
            filter (quarters_back = 1) as was_in_use
    from held cross join spans
    where has_run and covered_seconds >= 28 * 86400
    group by all
)

select
    resource,
    account,
    fair_share,
    owned_share,
    coalesce(resource_hours, 0) as resource_hours,
    coalesce(resource_hours, 0) / nullif(sum(resource_hours) over (partition by resource), 0) as hours_share,
    now_in_use / nullif(was_in_use, 0) - 1 as growth,
    coalesce(queued_seconds, 0) / nullif(sum(queued_seconds) over (partition by resource), 0) as waiting_share,
    coalesce(attempts, 0) as attempts,
    p95_seconds
from own
full join (select resource, account, fair_share from fair_shares cross join period_resources where fair_share > 0)
    using (resource, account)
full join owned_shares using (resource, account)
left join mean_use using (resource, account);
