-- One row for each file of the period's jobs that has earlier ones to compare its volume with.
create or replace view checked_volumes as
with rates as (
    select
        file,
        max(24 * submitted / covered_hours) filter (stretch = 'latest') as own_rate,
        median(24 * submitted / covered_hours) filter (stretch = 'before') as usual_rate
    from load_weeks
    group by file_id, file
)

select
    file,
    own_rate / usual_rate as volume_ratio,
    format('{}: {:.1f} submissions a day, against {:.1f} before', file, own_rate::double, usual_rate::double) as example
from rates
-- With fewer, chance alone makes a week look empty.
where own_rate is not null and 7 * usual_rate >= 30;
