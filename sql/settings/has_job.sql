select exists (
    from merged_records where $id::varchar in (job_id, job_id_raw::varchar, regexp_extract(job_id, '^\d+'))
);
