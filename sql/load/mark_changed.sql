insert into changed
select cluster, job_id_raw, submitted_at from records where file_id = $file_id;
