-- The unnamed cluster's attempts are about to be merged again as those of $cluster.
insert into changed
select $cluster, job_id_raw, submitted_at from records where cluster = 'default';

delete from merged_records where cluster = 'default';
