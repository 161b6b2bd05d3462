-- Slurm leaves GPUs out of its records unless told to track them, so a file in which no job has any
-- says nothing about them.
update records set gpus = null, requested_gpus = null
where file_id = $file_id
    and not exists (
        from records
        where file_id = $file_id and (gpus > 0 or requested_gpus > 0 or gpu_shards > 0 or mps_count > 0)
    );

insert into file_spans
from spans_of_jobs($file_id) where $from_at::timestamptz is null

union all

-- A window that `collect` asked for is covered even if it held no jobs.
select $file_id, $cluster, $from_at, least($to_at::timestamptz, $taken_at), $taken_at
where $from_at::timestamptz is not null;
