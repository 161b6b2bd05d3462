-- One row for each of the cluster's attempts that is dated far from the covered time, or one empty row.
create or replace view checked_strays as
with dated as (
    select
        cluster,
        job_id,
        origin,
        submitted_at,
        greatest(
            submitted_at,
            ended_at,
            if(ended_at is null and state in ('PENDING', 'RUNNING', 'SUSPENDED'), observed_at, null)
        ) as last_seen_at
    from merged_records semi join period using (cluster)
),

strays as (
    select job_id, submitted_at
    from dated
    anti join coverage
        on coverage.cluster = dated.cluster and is_near(submitted_at, to_at) and is_near(from_at, last_seen_at)
    -- A log may well reach further than the accounting beside it.
    where origin != 'log' or not exists (from dated where origin != 'log')
)

select
    submitted_at,
    coalesce('job ' || job_id, 'a row') || ' of ' || timezone(timezone, submitted_at)::date as example
from period left join strays on true;
