-- Whether something that begins at `from_at` does so no later than a week after `to_at`.
create or replace macro is_near(from_at, to_at) as epoch(from_at) - epoch(to_at) < 7 * 86400;
