-- Left open in Slurm's database long after its time limit, or closed only months later. Real jobs
-- overrun too, but by minutes.
create or replace macro is_runaway(state, ended_at, run_seconds, time_limit_seconds) as coalesce(
    case
        when ended_at is not null
            then run_seconds > coalesce(2 * time_limit_seconds + 30 * 86400, 365 * 86400)
        when state in ('RUNNING', 'SUSPENDED') then run_seconds
            > coalesce(time_limit_seconds + greatest(3600, time_limit_seconds / 4), 365 * 86400)
    end,
    false
);
