-- One row, with the attempts that have no billing TRES and were loaded before slurmcap stored it.
create or replace view unread_billing as
-- Early builds of format 4 lack the column.
with flagged as (from files union all by name select false as is_billing_unread),

unread as (
    select cluster, submitted_at
    from records semi join (from flagged where is_billing_unread) using (file_id)
)

select
    count(*) as attempts,
    count(*) filter (started_at < to_at and coalesce(ended_at, observed_at) > from_at) as attempts_in_period
from merged_records
semi join unread using (cluster, submitted_at)
join period using (cluster)
where has_run and billing is null;
