-- One row for each unbroken stretch of a cluster's history that the loaded files cover.
create or replace view coverage as
with of_files as (
    select file_spans.cluster, from_at, to_at, input_rows, taken_at
    from unpurged_spans as file_spans join files using (file_id)
    -- A log knows neither users nor GPUs, so it cannot fill a gap in the accounting.
    qualify origin != 'log' or bool_and(origin = 'log') over (partition by file_spans.cluster)
),

-- No job ends in a shutdown, so a file that opens or closes in one seems shorter than it is.
of_shutdowns as (
    select
        shutdowns.cluster,
        least(shutdowns.from_at, min(of_files.to_at)) as from_at,
        greatest(shutdowns.to_at, max(of_files.from_at)) as to_at
    from shutdowns
    join of_files on of_files.cluster = shutdowns.cluster
        and epoch(of_files.from_at) <= epoch(shutdowns.to_at) + 86400
        and epoch(of_files.to_at) >= epoch(shutdowns.from_at) - 86400
    group by shutdowns.cluster, shutdowns.from_at, shutdowns.to_at
),

spans as (
    from of_files union all by name from of_shutdowns
),

marked as (
    select
        *,
        from_at > max(to_at) over (
            partition by cluster order by from_at, to_at
            rows between unbounded preceding and 1 preceding
        ) as follows_gap
    from spans
),

numbered as (
    select
        *,
        count(*) filter (follows_gap) over (partition by cluster order by from_at, to_at) as stretch
    from marked
),

stretches as (
    select
        cluster,
        min(from_at) as from_at,
        max(to_at) as to_at,
        sum(input_rows) as input_rows,
        count(taken_at) > 0 as is_collected
    from numbered
    group by cluster, stretch
),

placed as (
    select
        *,
        sum(input_rows) over (partition by cluster) as all_rows,
        lag(to_at) over (partition by cluster order by from_at) as last_to_at,
        lead(from_at) over (partition by cluster order by from_at) as next_from_at
    from stretches
)

select cluster, from_at, to_at
from placed
-- A few rows that lie far from all the others are strays, even in a file of their own.
where is_collected
    or input_rows > least(10, all_rows / 100)
    or is_near(from_at, last_to_at)
    or is_near(next_from_at, to_at);
