-- What the loaded files say of the site's zone. `collect` always asks for UTC, which says nothing.
select
    max(stated_timezone) as stated_timezone,
    arg_max(timezone, (input_rows, file_id)) filter (taken_at is null) as timezone
from files
where cluster = $cluster or file_id in (select file_id from file_spans where cluster = $cluster);
