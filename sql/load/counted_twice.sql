-- A file's attempts that another file also gives, where only one of the two is a plain table.
with own as (
    select origin = 'csv' as is_plain from files where file_id = $file_id
),

others as (
    select file_id from files, own where (origin = 'csv') != is_plain
)

select count(*)
from records
semi join (from records semi join others using (file_id)) using (cluster, job_id, submitted_at)
where file_id = $file_id;
