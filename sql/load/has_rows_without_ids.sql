select exists (from keyed where attempt_key is null);
