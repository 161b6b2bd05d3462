-- Of the main resource. Every job holds CPUs.
select exists (
    from period_attempts
    where (is_arrival or used_seconds > 0) and (select resource from period) in (resource, 'cpu')
);
