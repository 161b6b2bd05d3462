-- The stored tables whose rows each came from one file.
select table_name, list(column_name) as column_names
from duckdb_columns() semi join duckdb_tables() using (table_oid)
where database_name = current_database()
group by table_name
having list_contains(column_names, 'file_id');
