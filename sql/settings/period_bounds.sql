set variable period_from_at = (select from_at from period);
