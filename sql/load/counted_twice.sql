-- A file's attempts that another file also gives, where only one of the two is a plain table.
with own as (
    select origin = 'csv' as is_plain from files where file_id = $file_id
),

others as (
    from records
    semi join (from files, own where (origin = 'csv') != is_plain) using (file_id)
    where submitted_at between $first_at and $last_at
)

select count(*)
from records semi join others using (cluster, job_id, submitted_at)
where file_id = $file_id;
