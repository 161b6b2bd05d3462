-- Some tables give all the tasks of an array one id. There an id does not tell jobs apart.
with repeated_ids as (
    select file_id
    from records semi join (from files where origin = 'csv' and has_shared_ids is null) using (file_id)
    where job_id is not null or job_id_raw is not null
    group by file_id, cluster, submitted_at, coalesce(job_id_raw::varchar, job_id)
    having count(*) > 1
)

update files set has_shared_ids = file_id in (from repeated_ids)
where origin = 'csv' and has_shared_ids is null;
