-- The stored views, if this very SQL made them.
select view_name from duckdb_views()
where database_name = current_database()
    and (select arg_max_null(views_checksum, version) from schema_versions) = $checksum;
