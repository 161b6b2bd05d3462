-- Arithmetic on elapsed time. Subtracting timestamps would go by the calendar, which is slower and
-- an hour off across a change of clocks.
create or replace macro seconds_between(earlier, later) as
    (epoch_us(later) - epoch_us(earlier)) / 1e6;

create or replace macro seconds_after(moment, seconds) as
    make_timestamptz(epoch_us(moment) + round(seconds * 1e6)::bigint);

create or replace macro shared_seconds(a_from, a_to, b_from, b_to) as
    greatest(0, seconds_between(greatest(a_from, b_from), least(a_to, b_to)));
