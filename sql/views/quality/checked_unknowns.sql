-- One row for each column and file of the period's jobs that has earlier ones to compare its unknown values with.
create or replace view checked_unknowns as
with counted as (
    select *, unnest(map_keys(known_by_column)) as column_name, unnest(map_values(known_by_column)) as known
    from load_weeks
    where submitted > 0
),

shares as (
    select
        file,
        column_name,
        max(submitted) filter (stretch = 'added') as own_submitted,
        max(1 - known / submitted) filter (stretch = 'added') as own_share,
        median(1 - known / submitted) filter (stretch = 'before') as usual_share,
        median(submitted_with_gpus / submitted) filter (stretch = 'before') as usual_gpu_share
    from counted
    group by file_id, file, column_name
)

select
    file,
    column_name,
    own_share - usual_share as rise_in_unknown_share,
    format(
        '{}: {} is unknown for {:.0f}% of submissions, against {:.0f}% before',
        file, column_name, 100 * own_share::double, 100 * usual_share::double
    ) as example
from shares
-- GPUs are unknown in any file that has no GPU job, so it must have been due to hold many.
where usual_share is not null and own_submitted * if(column_name = 'gpus', usual_gpu_share, 1) >= 20;
