-- Whether any row of this turn and any attempt of its moment are both still free.
select exists (
    from unpaired
    semi join (from known anti join keyed_in_turn using (cluster, submitted_at, attempt_key))
        using (cluster, submitted_at)
);
