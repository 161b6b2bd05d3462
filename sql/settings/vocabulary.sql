-- The words that the shell completes.
select table_name from duckdb_columns() where not internal
union select column_name from duckdb_columns() where not internal
union select keyword_name from duckdb_keywords() where keyword_category = 'reserved'
order by 1;
