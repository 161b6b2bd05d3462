-- One row each for events and for reservations, if Slurm purged any of the covered time's before they were saved.
create or replace view purged_stretches as
with listed as (
    select cluster, file_id, 'event' as kind, from_at, to_at from outage_records
    union all
    select cluster, file_id, 'event', happened_at, happened_at from log_events
    union all
    select cluster, file_id, 'resv', from_at, to_at from reservation_records where source = 'sacctmgr'
),

cutoffs as (
    select kind, cutoff_at, taken_at
    from purge_cutoffs semi join period using (cluster)
    where kind in ('event', 'resv')
),

-- A collection saw all that ended after the cutoff, and any file has all after its first End.
known as (
    select kind, cutoff_at as from_at, taken_at as to_at from cutoffs
    union all
    select kind, min(to_at), coalesce(max(taken_at), max(greatest(from_at, to_at)))
    from listed
    semi join period using (cluster)
    semi join cutoffs using (kind)
    join (select file_id, taken_at from files) using (file_id)
    group by kind, file_id
    having min(to_at) is not null
),

gaps as (
    select
        kind,
        coalesce(max(to_at) over earlier, '-infinity') as gap_from_at,
        from_at as gap_to_at
    from known
    window earlier as (
        partition by kind order by from_at, to_at rows between unbounded preceding and 1 preceding
    )
)

select
    kind,
    min(greatest(gap_from_at, from_at)) as from_at,
    max(least(gap_to_at, to_at)) as to_at
from gaps join covered_spans on greatest(gap_from_at, from_at) < least(gap_to_at, to_at)
group by kind;
