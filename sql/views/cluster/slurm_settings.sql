-- One row for each of Slurm's settings in each snapshot. The current one has no valid_to_at.
create or replace view slurm_settings as
select cluster, setting, first(value order by load_number desc) as value, taken_at, valid_from_at, valid_to_at
from setting_records
join snapshots using (cluster, file_id)
where kind = 'settings'
group by all;
