-- An aggregate of one TRES. Hours count as measured only where their unused part is known.
create or replace macro hours_unused(tres, held, unused, charge) as {
    'tres': tres,
    'held_hours': sum(held),
    'measured_hours': coalesce(sum(held) filter (unused is not null), 0),
    'unused_hours': sum(unused),
    'unused_charge': sum(charge)
};
