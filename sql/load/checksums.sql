select path, sha256 from files;
