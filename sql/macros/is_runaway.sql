-- Open in Slurm's database long after its time limit. Real jobs overrun too, but by minutes.
create or replace macro is_runaway(state, ended_at, run_seconds, time_limit_seconds) as coalesce(
    ended_at is null and state in ('RUNNING', 'SUSPENDED')
    and run_seconds > coalesce(time_limit_seconds + greatest(3600, time_limit_seconds / 4), 365 * 86400),
    false
);
