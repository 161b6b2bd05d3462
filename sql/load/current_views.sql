-- The stored views, if this very SQL made them.
select view_name from duckdb_views()
where database_name = current_database()
    and $checksum in (select views_checksum from view_versions);
