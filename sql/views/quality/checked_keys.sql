-- One row for each distinct account of an attempt, so that two jobs with one key show as a repeat.
create or replace view checked_keys as
select attempt_id, example, unnest(range(versions)) as version from checked_attempts;
