-- Whether what was loaded with no cluster name turns out to belong to $cluster: one of the two has
-- no accounting of its own, or they have some of the same jobs.
with accounted as not materialized (
    select records.cluster, job_id, submitted_at
    from records join files using (file_id)
    where origin != 'log'
),

unnamed as not materialized (
    from accounted where cluster = 'default'
),

named as not materialized (
    from accounted where cluster = $cluster
)

select
    not exists (from unnamed)
    or not exists (from named)
    or exists (from named semi join unnamed using (job_id, submitted_at));
