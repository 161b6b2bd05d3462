-- Whether enough of a capacity is guessed from use to move a percentage of it.
create or replace macro is_guess(capacity, guessed) as guessed > 0.01 * capacity;

-- A guess from use makes any cluster look full, so it gives no share.
create or replace macro share_of_known(used, capacity, guessed) as
    case when not is_guess(capacity, guessed) then used / nullif(capacity, 0) end;
