-- Whether a file has a job that was submitted at a moment of which no other file has one.
select exists (
    from records as own
    anti join (from records where file_id != $file_id) using (submitted_at)
    where own.file_id = $file_id
);
