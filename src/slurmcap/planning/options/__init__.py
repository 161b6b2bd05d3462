"""Step 2: what could be done. Each kind of option has a file, and is listed in `proposals`."""
