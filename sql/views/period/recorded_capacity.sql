-- One row for each stretch of the period and kind of hardware whose size a file states. A NULL kind is all the others.
create or replace view recorded_capacity as
with history as (
    from capacity_history semi join period using (cluster, resource)
),

spans as (
    select moment as from_at, lead(moment) over (order by moment) as to_at
    from (select unnest([from_at, to_at]) as moment from period union select unnest([from_at, to_at]) from history)
    semi join period on moment between period.from_at and period.to_at
    qualify to_at is not null
),

stated as (
    select spans.*, history.cluster, gpu_type, capacity
    from spans
    join history
        on spans.from_at >= coalesce(history.from_at, '-infinity')
        and spans.from_at < coalesce(history.to_at, 'infinity')
    -- Where files of two kinds overlap, the later statement holds.
    qualify row_number() over (partition by spans.from_at, gpu_type order by history.from_at desc) = 1
),

typed as (
    select
        from_at, to_at, gpu_pool as hardware_pool,
        sum(capacity) as slurm_size,
        sum(capacity * gpu_fraction) as size
    from stated
    join gpu_types using (cluster, gpu_type)
    semi join (from clusters join period using (cluster)) on has_gpu_types
    group by all
)

from typed
union all
select from_at, to_at, null, greatest(capacity - coalesce(sum(slurm_size), 0), 0), null
from stated left join typed using (from_at, to_at)
where gpu_type is null
group by from_at, to_at, capacity;
