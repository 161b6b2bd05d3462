-- The period's start as a constant, which unlike a column of `period` can narrow a scan.
create or replace macro period_start() as getvariable('period_from_at')::timestamptz;

-- A rough test, simple enough for DuckDB to apply to the stored rows of a long history.
create or replace macro may_last_until(moment, eligible_at, started_at, ended_at) as
    coalesce(ended_at >= moment or started_at >= moment or eligible_at >= moment, false)
    or started_at is null or ended_at is null;
