select exists (
    from attempts
    where $label = case $kind when 'tiers' then tier when 'classes' then job_class else pool end
);
