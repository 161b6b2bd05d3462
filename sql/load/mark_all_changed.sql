insert into changed select cluster, job_id_raw, submitted_at from records;
