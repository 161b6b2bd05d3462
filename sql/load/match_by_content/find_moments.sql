-- The moments at which a row without an id was submitted, and so was a job of another file.
create temp table contested as
select cluster, submitted_at
from keyed semi join (from keyed where not has_own_id) using (cluster, submitted_at)
group by all
having min(file_id) != max(file_id);

select exists (from contested);
