create or replace temp table unpaired as from contenders where turn = $turn;

-- What is known so far of each attempt, from its most advanced record that has each column.
create or replace temp table known as
select
    cluster, submitted_at, attempt_key,
    arg_min(
        columns(* exclude (cluster, submitted_at, attempt_key)),
        (list_position(['ended', 'running', 'pending'], stage), turn, file_id)
    )
from (from known union all by name from keyed_in_turn)
semi join unpaired using (cluster, submitted_at)
group by cluster, submitted_at, attempt_key;

create or replace temp table keyed_in_turn as from contenders limit 0;
