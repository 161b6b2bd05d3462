-- The cluster that a file was given to, if its job ids cannot have come from that controller, which
-- hands out ids in the order of submission.
with numbered as not materialized (
    select
        file_id, records.cluster, submitted_at, files.cluster is null as is_named, load_number,
        -- An array's tasks get their raw ids later, as they start.
        coalesce(try_cast(regexp_extract(job_id, '^\d+') as bigint), job_id_raw) as id
    from records join files using (file_id)
    where id is not null
),

own as (
    from numbered where file_id = $file_id
),

others as (
    select cluster, submitted_at, min(id) as least_id, max(id) as most_id
    from numbered
    where file_id != $file_id
        and (is_named or load_number < (select load_number from files where file_id = $file_id))
    group by all
),

ranges as (
    select cluster, min(least_id) as first_id, max(most_id) as last_id from others group by cluster
),

placed as (
    select own.cluster, id, before.least_id as id_before, after.most_id as id_after
    from own
    asof left join others as before on before.cluster = own.cluster and before.submitted_at < own.submitted_at
    asof left join others as after on after.cluster = own.cluster and after.submitted_at > own.submitted_at
)

select cluster
from placed join ranges using (cluster)
-- Between two ids that wrapped, any id is possible. Outside the others' days, so is any unused one.
where coalesce(id_before <= id_after, id between first_id and last_id)
group by cluster
-- A requeued job keeps its id under a later submit time, so some are always out of order.
having count(*) >= 5 and avg(coalesce(id < id_before or id > id_after, false)::int) >= 0.8;
