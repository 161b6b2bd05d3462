select total_blocks * block_size from pragma_database_size() where database_name = $database;
