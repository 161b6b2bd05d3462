-- One row for each attempt that arrived, waited or ran within the period.
create or replace view period_attempts as
with relevant as (
    select
        attempts.* exclude (measured_resource) replace (measured_resource as resource),
        if(measured_resource = 'gpu', coalesce(gpus * gpu_fraction, 0), cpus) as size,
        -- sreport's gres/gpu does not count shards or MPS shares.
        if(measured_resource = 'gpu', if(is_gpu_shared, 0, gpus), cpus) as slurm_size,
        coalesce(eligible_at >= from_at and eligible_at < to_at and not is_continuation, false)
            and not exists (
                from excluded_spans as days where eligible_at >= days.from_at and eligible_at < days.to_at
            ) as is_arrival,
        if(has_run, shared_seconds(used_from_at, used_until_at, from_at, to_at), 0) as used_seconds,
        date_trunc('week', timezone(timezone, eligible_at))::date as week,
        seconds_after(from_at, floor(seconds_between(from_at, eligible_at) / 3600) * 3600) as hour_at
    from attempts join period using (cluster)
    where measured_resource is not null
        and may_last_until(period_start(), eligible_at, started_at, ended_at)
        and least(eligible_at, used_from_at) < to_at
        and greatest(eligible_at, used_until_at, seconds_after(eligible_at, queued_seconds)) >= from_at
),

fillers as (
    select distinct label as tier from rules where is_filler
)

select
    -- Use and waits are the period's own, so that an analyst's sums agree with the review.
    relevant.* exclude (slurm_size) replace (
        if(is_gpu_shared, 0, gpus) * used_seconds as gpu_seconds,
        cpus * used_seconds as cpu_seconds,
        gpus * gpu_fraction * used_seconds / 3600 as gpu_hours,
        cpus * used_seconds / 3600 as cpu_hours,
        if(is_arrival, wait_seconds, null) as wait_seconds
    ),
    size * used_seconds / 3600 as resource_hours,
    slurm_size * used_seconds / 3600 as slurm_resource_hours,
    fillers.tier is not null as is_filler,
    if(is_arrival, spans.from_at, null) as span_at,
    -- An array's tasks and a heterogeneous job's components were one decision to submit.
    coalesce(
        regexp_extract(job_id, '^\d+(?:[_+]|$)').nullif('').rtrim('_+') || '@' || epoch_us(submitted_at),
        job_id || '@' || epoch_us(submitted_at),
        attempt_id
    ) as submission_id
from relevant
left join fillers using (tier)
left join covered_spans as spans on eligible_at between spans.from_at and spans.to_at;
