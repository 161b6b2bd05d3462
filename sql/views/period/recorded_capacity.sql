-- One row for each of `capacity_spans` and kind of hardware whose size a file states. A NULL kind is all the others.
create or replace view recorded_capacity as
with stated as (
    select spans.*, history.cluster, gpu_type, capacity
    from capacity_spans as spans
    join (from capacity_history semi join period using (cluster)) as history
        on history.resource = spans.resource
        and spans.from_at >= coalesce(history.from_at, '-infinity')
        and spans.from_at < coalesce(history.to_at, 'infinity')
    -- Where files of two kinds overlap, the later statement holds.
    qualify row_number() over (partition by spans.resource, spans.from_at, gpu_type order by history.from_at desc) = 1
),

typed as (
    select
        resource, from_at, to_at, gpu_pool as hardware_pool,
        sum(capacity) as slurm_size,
        sum(capacity * gpu_fraction) as size
    from stated
    join gpu_types using (cluster, gpu_type)
    semi join (from clusters join period using (cluster)) on has_gpu_types
    group by all
)

from typed
union all
select resource, from_at, to_at, null, greatest(capacity - coalesce(sum(slurm_size), 0), 0), null
from stated left join typed using (resource, from_at, to_at)
where gpu_type is null
group by resource, from_at, to_at, capacity;
