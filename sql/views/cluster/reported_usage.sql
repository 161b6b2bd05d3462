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
)
select * exclude (file_id, is_fullest)
from compared
qualify row_number() over (
    partition by cluster, resource, gpu_type, from_at, to_at
    order by is_fullest desc, rounded_to_seconds, allocated_seconds desc, file_id
) = 1;
