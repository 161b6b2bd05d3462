-- Pairs rows with attempts that agree in the time which $test names, and in every other column that
-- both have. Among equals the nth row goes with the nth attempt, so repeated rows stay separate jobs
-- and a large array costs no more than a sort.
insert into keyed_in_turn by name
with both_sides as (
    select *, true as is_row from unpaired
    union all by name
    select *, false as is_row from known
    anti join keyed_in_turn using (cluster, submitted_at, attempt_key)
    semi join unpaired using (cluster, submitted_at)
),

tested as (
    select
        *,
        case $test
            when 'run' then round(coalesce(run_seconds, if(stage = 'pending', -1, 0)))
            when 'end' then epoch(ended_at)
            when 'row running' then if(is_row and stage != 'running', null, epoch(started_at))
            when 'attempt running' then if(not is_row and stage != 'running', null, epoch(started_at))
            when 'row pending' then if(is_row and stage != 'pending', null, 0)
            when 'attempt pending' then if(not is_row and stage != 'pending', null, 0)
        end as tested_value,
        case
            when $test = 'run' and not coalesce(run_seconds > 0, false) then coalesce(started_at, ended_at)
            when $test in ('run', 'end') then started_at
        end as other_time
    from both_sides
    where tested_value is not null
),

compared as (
    select
        record_id, attempt_key, is_row, cluster, submitted_at, tested_value,
        (
            if(bool_and(other_time is not null) over alike, other_time, null),
            if(bool_and(array_id is not null) over alike, array_id, null),
            if(bool_and(user_name is not null) over alike, user_name, null),
            if(bool_and(account is not null) over alike, account, null),
            if(bool_and(partition_name is not null) over alike, partition_name, null),
            if(bool_and(name is not null) over alike, name, null),
            if(bool_and(gpus is not null) over alike, gpus, null),
            if(bool_and(cpus is not null) over alike, cpus, null)
        ) as shared_columns
    from tested
    window alike as (partition by cluster, submitted_at, tested_value)
),

numbered as (
    select
        *,
        row_number() over (
            partition by cluster, submitted_at, tested_value, shared_columns, is_row
            order by attempt_key
        ) as place
    from compared
),

pairs as (
    select
        max(record_id) filter (is_row) as record_id,
        max(attempt_key) filter (not is_row) as attempt_key
    from numbered
    group by cluster, submitted_at, tested_value, shared_columns, place
    having count(*) = 2
)

select unpaired.* replace (pairs.attempt_key as attempt_key) from unpaired join pairs using (record_id);

delete from unpaired where record_id in (select record_id from keyed_in_turn);
