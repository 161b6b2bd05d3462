with used as (
    select cluster from files where cluster is not null
    union select cluster from file_spans
),

described as (
    select cluster from capacity_records
    union select cluster from outage_records
    union select cluster from node_records
    union select cluster from setting_records
    union select cluster from association_records
    union select cluster from reservation_records
    union select cluster from sreport_records
)

from used
-- sacctmgr lists all the clusters that share its database, so the jobs have the first say.
union select cluster from described where not exists (from file_spans where cluster != 'default')
order by cluster;
