-- Whether another file has jobs of this one's days, and one of the two is a plain table.
select exists (
    from file_spans join files using (file_id)
    where file_id != $file_id and from_at <= $last_at and observed_at >= $first_at
        and 'csv' in (origin, (select origin from files where file_id = $file_id))
);
