-- Whether the file $new_id is a new version of $old_id, which came from the same path, and not the
-- export of another period, cluster or kind that was saved under the same name, nor a copy cut short.
with dated as (
    select file_id, cluster, submitted_at as from_at, ended_at as to_at, job_id, run_seconds from records
    union all by name select file_id, cluster, from_at, to_at from outage_records
    union all by name select file_id, cluster, from_at, to_at from reservation_records
    union all by name select file_id, cluster, from_at, to_at from sreport_records
    union all by name select file_id, cluster, happened_at as from_at, happened_at as to_at from log_events
    union all by name select file_id, cluster, job_id from gpu_use_records
),

old as (from dated where file_id = $old_id),
new as (from dated where file_id = $new_id),

-- Exports choose jobs by their submit time or by their end, so a period has both kinds of bound.
periods as (
    select
        file_id,
        min(from_at) as first_from_at,
        max(from_at) as last_from_at,
        min(coalesce(to_at, from_at)) as first_to_at,
        count(job_id) > 0 as has_ids
    from (from old union all from new)
    group by file_id
),

compared as (
    select
        (n.last_from_at > o.last_from_at
            and (n.first_from_at > o.first_from_at or n.first_to_at > o.first_to_at))
        or (n.last_from_at < o.last_from_at
            and (n.first_from_at < o.first_from_at or n.first_to_at < o.first_to_at))
            as has_period_moved,
        -- By no more than a wrong time zone would move it.
        abs(seconds_between(o.first_from_at, n.first_from_at)) <= 26 * 3600
            and (o.has_ids or (n.first_from_at <= o.last_from_at and o.first_from_at <= n.last_from_at))
            as has_moved_little,
        not exists (select job_id, run_seconds from old except all select job_id, run_seconds from new)
            as has_all_jobs,
        n.last_from_at < o.last_from_at
            and exists (from records where file_id = $new_id and may_be_cut) as is_cut_short
    from periods as o cross join periods as n
    where o.file_id = $old_id and n.file_id = $new_id
)

select
    (select count(distinct origin) = 1 from files where file_id in ($old_id, $new_id))
    and not exists (select cluster from old except select cluster from new)
    and not exists (
        from compared
        where is_cut_short or if(has_period_moved is null, not has_all_jobs,
            has_period_moved and not (has_moved_little and has_all_jobs))
    );
