-- One row for each attempt, with the job that it belongs to.
create or replace view job_attempts as
with following as (
    select
        *,
        coalesce(job_id_raw::varchar, job_id, attempt_id) as id,
        lag(user_name) over earlier as last_user_name,
        lag(submitted_at) over earlier as last_submitted_at,
        lag(coalesce(ended_at, used_until_at, submitted_at)) over earlier as last_ended_at
    from attempts
    window earlier as (partition by cluster, id order by submitted_at, attempt_id)
),

-- Ids get reused, and in a plain CSV an array's tasks can share one.
firsts_flagged as (
    select
        * exclude (last_user_name, last_submitted_at, last_ended_at),
        not coalesce(
            user_name is not distinct from last_user_name
            and submitted_at > last_submitted_at
            and seconds_between(last_ended_at, submitted_at) <= 86400,
            false
        ) as is_first
    from following
)

select
    * exclude (id, is_first),
    arg_max(attempt_id, (submitted_at, attempt_id)) filter (is_first) over (
        partition by cluster, id order by submitted_at, attempt_id
    ) as first_attempt_id
from firsts_flagged;
