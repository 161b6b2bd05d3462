select view_name, null as column_name from duckdb_views()
where database_name = current_database() and not internal and comment is null
union all
select table_name, column_name from duckdb_columns()
where database_name = current_database() and not internal and comment is null;
