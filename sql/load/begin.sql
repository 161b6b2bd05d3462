-- The records that this load adds or drops, so that only their attempts are merged again.
create temp table changed as
select cluster, job_id_raw, submitted_at from records limit 0;

-- Which source to believe about an attempt that has ended.
create temp macro trust(origin) as
    case origin when 'log' then 0 when 'jobcomp' then 1 when 'csv' then 2 else 3 end;

-- Also when the end of a file has cut the word short.
create temp macro is_live_state(state) as
    starts_with('PENDING', state) or starts_with('RUNNING', state) or starts_with('SUSPENDED', state);
