-- One row for each collected file and kind of record, with the latest End that slurmdbd can have purged by then.
create or replace view purge_cutoffs as
with collected as (
    select cluster, file_id, taken_at
    from (select cluster, file_id from file_spans union select cluster, file_id from sreport_records)
    join (select file_id, taken_at from files) using (file_id)
    where taken_at is not null
),

rules as (
    select
        setting_records.cluster,
        regexp_extract(setting, '^purge(\w+)after$', 1) as kind,
        try_cast(regexp_extract(value, '^\d+') as integer) as units,
        lower(regexp_extract(value, '^\d+ *(\w?)', 1)) as unit,
        -- The first that is known also stands for what was collected before it.
        case when lag(true) over in_order then taken_at else '-infinity' end as valid_from_at,
        lead(taken_at, 1, 'infinity') over in_order as valid_to_at
    from setting_records join files using (file_id)
    where taken_at is not null
        and setting in ('purgejobafter', 'purgeeventafter', 'purgeresvafter', 'purgeusageafter')
    window in_order as (partition by setting_records.cluster, setting order by taken_at)
)

-- slurmdbd counts back from the start of the hour, day or month in its own time zone, which
-- can be from 12 hours behind UTC to 14 ahead.
select
    cluster,
    file_id,
    taken_at,
    kind,
    case
        when units is null then '-infinity'
        when unit = 'h' then taken_at - to_hours(units)
        when unit = 'd' then taken_at - to_hours(24 * units)
        else timezone(
            'UTC',
            date_trunc('month', timezone('UTC', taken_at) + interval 14 hour)
                - to_months(units) + interval 12 hour
        )
    end as cutoff_at
from collected join rules using (cluster)
where taken_at >= valid_from_at and taken_at < valid_to_at;
