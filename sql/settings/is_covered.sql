-- Whether the loaded files cover any of a stretch of time.
select exists (from coverage where from_at <= $to_at::timestamptz and to_at >= $from_at::timestamptz);
