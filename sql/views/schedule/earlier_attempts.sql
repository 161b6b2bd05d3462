-- One row for each attempt that ran, and arrived in the period or in the seven like it before.
create or replace view earlier_attempts as
with fillers as (
    select distinct label as tier from rules where is_filler
)

select
    measured_resource as resource, pool, tier, partition_name, user_name,
    fillers.tier is not null as is_filler,
    if(measured_resource = 'gpu', coalesce(gpus * gpu_fraction, 0), cpus) as size,
    eligible_at, used_from_at, used_until_at, wait_seconds, time_limit_seconds,
    coalesce(run_seconds, seconds_between(used_from_at, used_until_at)) as run_seconds
from attempts
join period using (cluster)
left join fillers using (tier)
where has_run and not is_continuation and measured_resource is not null
    and wait_seconds is not null
    and eligible_at >= seconds_after(from_at, -7 * seconds_between(from_at, to_at))
    and eligible_at < to_at
    and not exists (
        from excluded_spans as days where eligible_at >= days.from_at and eligible_at < days.to_at
    )
-- More would cost time and add nothing.
order by eligible_at desc, attempt_id
limit 500000;
