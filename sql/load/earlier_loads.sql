-- What the same file, by content or by place, gave before, the latest first.
select file_id, sha256, cluster, if(has_local_times, timezone, null) as timezone
from files
where sha256 = $sha256 or path = $path
order by load_number desc;
