update schema_versions set views_sha256 = $sha256;
