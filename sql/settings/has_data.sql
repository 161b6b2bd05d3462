select exists (from period_attempts where is_arrival or used_seconds > 0);
