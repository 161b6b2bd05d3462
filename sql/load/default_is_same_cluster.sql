-- Whether what was loaded with no cluster name turns out to belong to $cluster: it has no accounting
-- of its own, or some of the same jobs.
with unnamed as (
    select job_id, submitted_at, origin
    from records join files using (file_id)
    where records.cluster = 'default'
)

select
    not exists (from unnamed where origin != 'log')
    or exists (from records semi join unnamed using (job_id, submitted_at) where cluster = $cluster);
