select cluster from files where cluster is not null
union select cluster from file_spans
union select cluster from capacity_records
order by cluster;
