-- With these as constants, a comparison with other files skips all but the nearby row groups.
select min(submitted_at) - interval 26 hour, max(submitted_at) + interval 26 hour
from records
where file_id = $file_id;
