-- The text columns of the stored tables, of the config's tables, and of the views in $views.
select
    database_name, table_name, column_name,
    -- A type that is not listed has no shape, and stops the review rather than leak.
    case
        when data_type = 'VARCHAR' then 'text'
        when data_type = 'VARCHAR[]' then 'list'
        when data_type like 'STRUCT(gpu_type VARCHAR,%[]' then 'gpus_by_type'
    end as shape
from duckdb_columns()
where contains(data_type, 'VARCHAR')
    and (
        table_oid in (select table_oid from duckdb_tables())
        or (database_name = 'memory' and list_contains($views, table_name))
    )
-- The database keeps the config of the last load, and today's takes its place.
qualify database_name = min(database_name) over (partition by table_name)
order by table_name, column_index;
