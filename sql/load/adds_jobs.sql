-- Whether a file has a job for which no other file has one of that submit time and state.
select exists (
    from records as own
    anti join (from records where file_id != $file_id) as other
        on own.submitted_at = other.submitted_at and own.state is not distinct from other.state
    where own.file_id = $file_id
);
