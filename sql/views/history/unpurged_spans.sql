-- One row for each file of jobs and cluster in it, with the time that it covers, less any that Slurm had purged.
create or replace view unpurged_spans as
with first_ends as (
    select file_id, min(ended_at) as ended_at
    from records semi join (select file_id from files where taken_at is not null) using (file_id)
    -- The repair of a runaway job gives it no length, and an End that may be long past.
    where ended_at > started_at
    group by file_id
),

spans as (
    select
        file_spans.*,
        taken_at,
        cutoff_at,
        -- Slurm purges by End, so a job that it still has shows that all later ones are there.
        min(ended_at) over (
            partition by file_spans.cluster order by epoch(taken_at) nulls first
            range between 3600 preceding and unbounded following
        ) as first_kept_at,
        min(ended_at) over (partition by file_spans.cluster) as first_ended_at
    from file_spans
    join (select file_id, taken_at from files) using (file_id)
    left join first_ends using (file_id)
    left join (select file_id, cutoff_at from purge_cutoffs where kind = 'job') using (file_id)
),

cut as (
    select
        *,
        case
            when taken_at is null then null
            when cutoff_at is not null then least(cutoff_at, first_kept_at)
            -- Where the settings are not known, the sign is a history that opens with no job ending.
            when first_ended_at > interval 24 hour
                + min(from_at) filter (taken_at is not null) over (partition by cluster)
                then first_ended_at
        end as purged_until_at
    from spans
)

select file_id, cluster, greatest(from_at, purged_until_at) as from_at, to_at, observed_at
from cut
where purged_until_at is null or purged_until_at < to_at;
