-- How long did each partition's jobs wait?
select
    partition_name, count, mean_seconds, p50_seconds, p95_seconds,
    100 * within_target_share as percent_within_target, still_pending, left_queue, resource
from partition_waits
where pool is null
order by resource desc, partition_name;
