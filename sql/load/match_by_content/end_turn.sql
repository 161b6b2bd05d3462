-- The rows that are left are new attempts. Within one table, identical rows are different jobs.
insert into keyed_in_turn by name
select * replace (
    content || '#' || row_number() over (partition by cluster, submitted_at, content)
        || if(turn > 1, '.' || turn, '') as attempt_key
)
from unpaired;

insert into keyed by name
select record_id, cluster, submitted_at, attempt_key from keyed_in_turn;
