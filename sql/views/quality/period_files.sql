-- One row for each file that the period's figures rest on.
create or replace view period_files as
with spans as (
    select file_id, bool_or(file_spans.from_at < period.to_at and file_spans.to_at >= period.from_at) as is_needed
    from file_spans join period using (cluster)
    group by file_id
),

files_of_period_jobs as (
    -- A file can hold jobs of the period although the time that it covers lies after it.
    select distinct file_id from records join period using (cluster)
    where submitted_at >= from_at and submitted_at < to_at
)

select
    parse_filename(path) as file,
    format,
    origin,
    if(has_local_times, files.timezone, null) as timezone,
    input_rows,
    unreadable_rows,
    warnings
from files cross join period left join spans using (file_id)
where is_needed
    or file_id in (from files_of_period_jobs)
    or (origin = 'cluster' and coalesce(files.cluster = period.cluster, true));
