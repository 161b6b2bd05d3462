-- One row: how many of the job ids that Slurm gave out in the period belong to no loaded job.
create or replace view missing_job_ids as
with submitted as (
    select job_id_raw, partition_name, origin from attempts join period using (cluster)
    where submitted_at >= from_at and submitted_at < to_at
),

steps as (
    select
        job_id_raw - lag(job_id_raw) over (order by job_id_raw) as step
    from (select distinct job_id_raw from submitted where job_id_raw is not null)
)

select
    1 - count(*) / sum(step) as missing_id_share,
    coalesce((
        select bool_and(partition_name in (select partition_name from submitted where origin = 'sacct') is true)
        from partitions semi join period using (cluster)
    ), false) as has_all_partitions
from steps
-- A rare leap is a requeued job from long ago, a cancelled array or a new FirstJobId.
where step <= (select quantile_disc(step, 0.99) from steps);
