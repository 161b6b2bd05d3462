-- One row for each arrival of which Slurm's records do not say when it became eligible, so that its wait may include a hold.
create or replace view unknown_holds as
select resource, attempt_id
from period_attempts
-- A trace or a site's own table is taken at its word.
where is_arrival and (origin = 'log' or (origin in ('sacct', 'jobcomp') and held_seconds is null));
