-- The least that the file must hold. Free blocks at its end may have been trimmed.
select used_blocks * block_size from pragma_database_size() where database_name = $database;
