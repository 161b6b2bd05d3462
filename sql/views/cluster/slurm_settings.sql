-- One row for each of Slurm's settings in each snapshot. The current one has no valid_to_at.
create or replace view slurm_settings as
with listed as (
    select *, count(*) over (partition by cluster, file_id) as settings_in_file
    from setting_records
)
select
    cluster, setting,
    -- scontrol lists more than slurm.conf does, and shows what the controller really runs with.
    first(value order by settings_in_file desc, value) as value,
    taken_at, valid_from_at, valid_to_at
from listed
join snapshots using (cluster, file_id)
where kind = 'settings'
group by all;
