update schema_versions set views_checksum = $checksum;
