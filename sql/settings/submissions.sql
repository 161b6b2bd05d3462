select min(submitted_at), max(submitted_at) from merged_records where cluster = $cluster;
