-- Two kinds of row belong to an attempt even though a column differs.
insert into keyed_in_turn by name
with free as (
    from known anti join keyed_in_turn using (cluster, submitted_at, attempt_key)
),

possible as (
    -- The row's id is one that another source gives to this attempt alone.
    select unpaired.record_id, unpaired.attempt_key as own_key, cluster, submitted_at, free.attempt_key
    from unpaired join free using (cluster, submitted_at, job_id_raw)
    where free.has_own_id

    union all

    -- The row is the last of a file, and only lacks the end of a cell.
    select cut.record_id, cut.attempt_key, cluster, submitted_at, free.attempt_key
    from (from unpaired where may_be_cut) as cut join free using (cluster, submitted_at)
    where list_bool_and([
        true,
        free.started_at = cut.started_at,
        starts_with(free.run_seconds::bigint::varchar, cut.run_seconds::bigint::varchar),
        starts_with(free.gpus::varchar, cut.gpus::varchar),
        starts_with(free.cpus::varchar, cut.cpus::varchar),
        starts_with(free.job_id, cut.job_id),
        starts_with(free.user_name, cut.user_name),
        starts_with(free.account, cut.account),
        starts_with(free.partition_name, cut.partition_name),
        starts_with(free.name, cut.name)
    ])
),

one_attempt_each as (
    from possible qualify row_number() over (partition by record_id order by attempt_key) = 1
),

pairs as (
    from one_attempt_each
    qualify row_number() over (
        partition by cluster, submitted_at, attempt_key order by own_key
    ) = 1
)

select unpaired.* replace (pairs.attempt_key as attempt_key) from unpaired join pairs using (record_id);

delete from unpaired where record_id in (select record_id from keyed_in_turn);
