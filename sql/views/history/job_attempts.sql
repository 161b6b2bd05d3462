-- One row for each attempt, with the job that it belongs to.
create or replace view job_attempts as
with marked as (
    select
        *,
        coalesce(job_id_raw::varchar, job_id, attempt_id) as id,
        -- Ids get reused, and in a plain CSV an array's tasks can share one.
        not coalesce(
            user_name is not distinct from lag(user_name) over earlier
            and submitted_at > lag(submitted_at) over earlier
            and seconds_between(
                lag(coalesce(ended_at, used_until_at, submitted_at)) over earlier, submitted_at
            ) <= 86400,
            false
        ) as is_first
    from attempts
    window earlier as (partition by cluster, id order by submitted_at, attempt_id)
)

select
    * exclude (id, is_first),
    arg_max(attempt_id, (submitted_at, attempt_id)) filter (is_first) over (
        partition by cluster, id order by submitted_at, attempt_id
    ) as first_attempt_id
from marked;
