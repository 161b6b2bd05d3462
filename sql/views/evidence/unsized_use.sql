-- One row for each pool in whose partitions jobs ran without Slurm's records saying what they held.
create or replace view unsized_use as
with runs as (
    select
        measured.resource,
        partition_name,
        sum(shared_seconds(used_from_at, used_until_at, from_at, to_at)) as seconds,
        if(measured.resource = 'gpu', gpus, cpus) is null and origin in ('sacct', 'jobcomp', 'log') as is_unsized,
        origin = 'log' as is_from_log,
        count(*) as runs
    from attempts join period using (cluster) cross join period_resources as measured
    where has_run and used_from_at < to_at and used_until_at >= from_at
    group by measured.resource, partition_name, is_unsized, is_from_log
    -- A log's jobs are outside the coverage wherever there is accounting.
    qualify not is_from_log or bool_and(is_from_log) over ()
)

select
    resource,
    pool,
    sum(runs) filter (is_unsized)::bigint as unsized_jobs,
    sum(seconds) filter (is_unsized) / sum(seconds) as unsized_share
from (select resource, pool, list(distinct partition_name) as names from period_attempts group by all)
join runs using (resource)
where partition_name is null or list_contains(names, partition_name)
group by resource, pool
-- Where no job has a size, there is no figure of use to doubt.
having unsized_share > 0 and unsized_share < 1;
