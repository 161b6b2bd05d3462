-- The stored tables whose rows each came from one file. An analyst's own tables have no comment.
select table_name, list(column_name) as column_names
from duckdb_columns() semi join (from duckdb_tables() where comment is not null) using (table_oid)
where database_name = current_database()
group by table_name
having list_contains(column_names, 'file_id');
