alter table schema_versions add column views_checksum varchar;
