-- The rows that are left are new attempts, whose keys must differ from those of earlier turns.
insert into keyed_in_turn by name
select * replace (attempt_key || if(turn > 1, '.' || turn, '') as attempt_key) from unpaired;

insert into keyed by name
select record_id, file_id, cluster, submitted_at, has_own_id, attempt_key from keyed_in_turn;
