-- For each file, the records that repeat an attempt which the same file already gave.
select file_id, count(*) - count(distinct (cluster, submitted_at, attempt_key)) as repeats
from keyed_records semi join repeated using (cluster, submitted_at, attempt_key)
group by file_id;
