select exists (from period_attempts where resource = 'cpu' and (is_arrival or used_seconds > 0));
