-- Do wide jobs wait longer?
select
    pool,
    (2 ** ceil(log2(greatest(size, 1))))::bigint as size_up_to,
    count(*) as count,
    avg(wait_seconds) as mean_seconds,
    quantile_cont(wait_seconds, 0.5) as p50_seconds,
    quantile_cont(wait_seconds, 0.95) as p95_seconds,
    resource
from period_attempts
where is_arrival and wait_seconds is not null and size is not null and not is_filler
group by all
order by resource desc, pool, size_up_to;
