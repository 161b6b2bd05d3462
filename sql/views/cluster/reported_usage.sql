-- One row for each period and resource that sreport totalled. Periods can overlap: do not sum them.
create or replace view reported_usage as
with compared as (
    -- A period that was still under way at one export is fuller at the next.
    select
        *,
        reported_seconds + rounded_to_seconds >= max(reported_seconds - rounded_to_seconds) over (
            partition by cluster, resource, gpu_type, from_at, to_at
        ) as is_fullest
    from sreport_records
    join (select file_id, taken_at from files) using (file_id)
    left join (select distinct file_id, cutoff_at from purge_cutoffs where kind = 'usage') using (file_id)
    where cutoff_at is null or from_at >= cutoff_at
)
select * exclude (file_id, is_fullest, taken_at, cutoff_at)
from compared
-- Slurm adds up again after late records and after runaway jobs are fixed, so the newest wins.
qualify row_number() over (
    partition by cluster, resource, gpu_type, from_at, to_at
    order by
        is_fullest desc, rounded_to_seconds, taken_at desc nulls last, allocated_seconds desc, file_id
) = 1;
