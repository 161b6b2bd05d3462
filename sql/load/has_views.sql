select exists (from schema_versions where views_sha256 = $sha256);
