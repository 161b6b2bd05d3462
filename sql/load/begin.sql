-- The records that this load adds or drops, so that only their attempts are merged again.
create temp table changed as
select cluster, job_id_raw, submitted_at from records limit 0;
